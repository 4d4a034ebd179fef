# An agent on every node. Before applying it, build the image from the Dockerfile beside this file,
# set `image` and `--server`, and store the write token:
#   kubectl create secret generic sonde-write-token --from-file=token=write.token
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: sonde-agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sonde-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sonde-agent
    spec:
      hostPID: true # to see the node's processes
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: sonde:1.0.0
          args:
            - agent
            - --server=https://sonde.example.com:4040
            - --token-file=/etc/sonde/token
            - --spool=/var/lib/sonde-agent
            - --label=host=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          securityContext:
            privileged: true # for eBPF, other containers' programs, and the node's cgroup paths
            readOnlyRootFilesystem: true
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            limits:
              memory: 512Mi
          volumeMounts:
            - name: token
              mountPath: /etc/sonde
              readOnly: true
            - name: spool
              mountPath: /var/lib/sonde-agent
      volumes:
        - name: token
          secret:
            secretName: sonde-write-token
        - name: spool # outlives the pod, so that an upgrade loses nothing
          hostPath:
            path: /var/lib/sonde-agent
            type: DirectoryOrCreate
