# Workers for `luxe fleet run --temporal`. See README.md for the values to replace, and the two secrets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: luxe-fleet-worker
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: luxe-fleet-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: luxe-fleet-worker
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # or a Service named temporal would add TEMPORAL_* variables of its own
      terminationGracePeriodSeconds: 30 # on SIGTERM a worker pushes what it has, within 20 s
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
      containers:
        - name: worker
          image: python:3.12 # or one with your projects' toolchains, Python and git
          securityContext:
            allowPrivilegeEscalation: false
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
              ephemeral-storage: 20Gi
          env:
            - name: TEMPORAL_ADDRESS
              value: temporal-frontend.temporal:7233
            - name: LUXE_SOURCE
              value: git+https://git.example.com/you/luxe.git
            - name: LUXE_MODEL
              value: PROVIDER/ID
            - name: HOME
              value: /work/home
          envFrom:
            - secretRef:
                name: luxe-keys
          volumeMounts:
            - name: work
              mountPath: /work
            - name: git-credentials
              mountPath: /secrets
              readOnly: true
          command:
            - bash
            - -euc
            - |
              mkdir -p "$HOME/.config/luxe" && cd "$HOME"
              # A link, so that the sandbox hides the secret from the agent as it does any ~/.git-credentials.
              ln -sf /secrets/git-credentials .git-credentials
              git config --global credential.helper store
              git config --global user.name "Luxe fleet"
              git config --global user.email "luxe@example.com"
              printf '{"loop": {"notify": [%s]}}' "${NOTIFY_URL:+\"$NOTIFY_URL\"}" > .config/luxe/config.json
              python3 -m venv ../luxe
              ../luxe/bin/pip install --quiet "luxe[temporal] @ $LUXE_SOURCE"
              exec ../luxe/bin/luxe fleet worker --temporal "$TEMPORAL_ADDRESS" --jobs 2
      volumes:
        - name: work # nothing here has to outlast the pod
          emptyDir: {}
        - name: git-credentials
          secret:
            secretName: luxe-git
            defaultMode: 0440
