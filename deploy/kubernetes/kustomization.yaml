apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, volume.yaml]
labels:
  - pairs: {app.kubernetes.io/name: edgewatch}
    includeSelectors: true
images:
  # Where you pushed the image that deploy/Dockerfile builds.
  - name: edgewatch
    newName: registry.example/edgewatch
    newTag: 0.1.0
