// A page is a module whose default export takes { params, query, signal } and resolves to its element.
// `signal` aborts when the person leaves. `nav` puts it in the menu, on a phone under More unless it is `daily`.
// `under` names the entry that it lights up.
export const routes = [
  { path: "review", page: "review", title: "Review", nav: "inbox", daily: true },
  { path: "items/:id", page: "review", title: "Review", under: "review" },
  { path: "cameras", page: "cameras", title: "Cameras", nav: "camera", daily: true },
  { path: "cameras/:name", page: "camera", title: "Camera", under: "cameras" },
  { path: "teach/:name", page: "teach", title: "Teach", under: "cameras" },
  { path: "history", page: "history", title: "History", nav: "clock", daily: true },
  { path: "search", page: "search", title: "Search", under: "history" },
  { path: "rules", page: "rules", title: "Rules", nav: "bell", daily: true },
  { path: "digest", page: "digest", title: "Digest", nav: "note" },
  { path: "models", page: "models", title: "Models", nav: "layers" },
  { path: "explore", page: "explore", title: "Explore", nav: "explore" },
  { path: "notifications", page: "notifications", title: "Notifications", nav: "send" },
  { path: "system", page: "system", title: "System", nav: "chart" },
  { path: "access", page: "access", title: "Access", nav: "key" },
  { path: "api", page: "api", title: "API", under: "access" },
];

export function findRoute(hash) {
  const { pathname, searchParams } = new URL(hash.replace(/^#\/*/, "/") || "/", location.origin);
  const parts = (pathname.replace(/^\/|\/$/g, "") || "review").split("/").map(decodeURIComponent);
  for (const route of routes) {
    const pattern = route.path.split("/");
    if (pattern.length === parts.length && pattern.every((part, i) => part[0] === ":" || part === parts[i])) {
      const params = Object.fromEntries(pattern.map((part, i) => [part.slice(1), parts[i]]));
      return { route, params, query: searchParams };
    }
  }
  throw new Error("There is no page at this address.");
}
