"""The JSON API: one router a file, each registered in `edgewatch.web.app`."""
