apiVersion: apps/v1
kind: Deployment
metadata:
  name: edgewatch
spec:
  # A data directory has one runner, so the old pod must stop before the new one starts.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: edgewatch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: edgewatch}
    spec:
      # The service's links would add EDGEWATCH_PORT and others, which are refused as unknown settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: edgewatch
          image: edgewatch
          env:
            - {name: EDGEWATCH_CONFIG, value: /config/edgewatch.yaml}
          ports:
            - {name: http, containerPort: 8600}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          startupProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: edgewatch}
        # A secret, because cameras' URLs hold passwords.
        - name: config
          secret: {secretName: edgewatch}
        - name: tmp
          emptyDir: {}
