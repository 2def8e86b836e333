apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: edgewatch
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 30Gi}
