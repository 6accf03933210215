# One Job and one volume for each repository. See README.md for the values to replace.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: luxe-loop
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: luxe-loop
spec:
  backoffLimit: 3
  podReplacementPolicy: Failed # never two pods on one workspace
  podFailurePolicy:
    rules:
      - action: Ignore # an eviction is no failed attempt
        onPodConditions:
          - type: DisruptionTarget
      - action: FailJob # bad configuration, or something for a person to look at: trying again would not help
        onExitCodes:
          containerName: loop
          operator: In
          values: [2, 3]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: loop
          image: python:3.12 # or one with your project's toolchain, Python and git
          securityContext:
            allowPrivilegeEscalation: false
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
          env:
            - name: REPOSITORY
              value: https://git.example.com/you/project.git
            - name: LUXE_SOURCE
              value: git+https://git.example.com/you/luxe.git
            - name: LUXE_MODEL
              value: PROVIDER/ID
            - name: ANSWER # what to tell the agent, such as the answer that a parked phase waits for
              value: ""
            - name: HOME
              value: /data/home
          envFrom:
            - secretRef:
                name: luxe-keys
          volumeMounts:
            - name: data
              mountPath: /data
          command:
            - bash
            - -euc
            - |
              mkdir -p "$HOME" && cd "$HOME/.."
              [ -x luxe/bin/luxe ] || { python3 -m venv luxe && luxe/bin/pip install --quiet "$LUXE_SOURCE"; }
              [ -d project ] || { rm -rf cloning && git clone --quiet "$REPOSITORY" cloning && mv cloning project; }
              git config --global user.name "Luxe loop"
              git config --global user.email "luxe@example.com"
              mkdir -p "$HOME/.config/luxe"
              printf '{"loop": {"notify": [%s]}}' "${NOTIFY_URL:+\"$NOTIFY_URL\"}" > "$HOME/.config/luxe/config.json"
              cd project
              [ -z "$ANSWER" ] || ../luxe/bin/luxe loop tell -- "$ANSWER" || true # it fails once no phase is open
              ../luxe/bin/luxe loop start --trust-project --commit --max-time 8h --max-cost 20 &
              loop=$! code=0
              trap 'kill "$loop"; wait "$loop" || true' TERM
              wait "$loop" || code=$?
              ../luxe/bin/luxe loop report --json > ../report.json
              ../luxe/bin/luxe loop report | tee ../report.md
              exit "$code"
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: luxe-loop
