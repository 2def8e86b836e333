apiVersion: v1
kind: Service
metadata:
  name: edgewatch
spec:
  selector: {app.kubernetes.io/name: edgewatch}
  ports:
    - {name: http, port: 8600, targetPort: http}
