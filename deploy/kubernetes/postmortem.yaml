apiVersion: apps/v1
kind: Deployment
metadata:
  name: postmortem
spec:
  selector:
    matchLabels: {app: postmortem}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: postmortem}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      # Or the services' own names would arrive as POSTMORTEM_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: postmortem}
      containers:
        - name: postmortem
          image: postmortem
          env:
            - {name: POSTMORTEM_STORE, value: "postgres://postmortem@postmortem-postgres/postmortem?sslmode=disable"}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: postmortem, key: password}
            - {name: POSTMORTEM_AUTH, value: "true"}
            - {name: POSTMORTEM_METRICS, value: "0.0.0.0:9090"}
            # Add the name of your ingress.
            - {name: POSTMORTEM_ALLOWED_HOST, value: "postmortem,*.svc,*.svc.cluster.local"}
            - {name: POSTMORTEM_LOG_FORMAT, value: json}
            - {name: POSTMORTEM_DRAIN_DELAY, value: 5s}
          ports:
            - {name: http, containerPort: 7860}
            - {name: grpc, containerPort: 7861}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          # The server sizes its world cache from this limit.
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Service
metadata:
  name: postmortem
spec:
  selector: {app: postmortem}
  # An MCP session lives on one replica.
  sessionAffinity: ClientIP
  ports:
    - {name: http, port: 7860, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: postmortem-grpc
spec:
  clusterIP: None
  selector: {app: postmortem}
  ports:
    - {name: grpc, port: 7861, targetPort: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: postmortem
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: postmortem}
  minReplicas: 3
  # Each takes 8 of PostgreSQL's connections.
  maxReplicas: 12
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: postmortem
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: postmortem}
