# A job for KubeRay 1.5.1 or later, for kubectl and not for --cluster. It has not been run on Kubernetes.
# Build an image with fairsearch, Ray's job server, and the wget that KubeRay's probes call:
#   FROM python:3.11
#   COPY dist /dist
#   RUN pip install /dist/fairsearch-*.whl 'ray[default]==2.61.0'
# Make a claim called fairsearch-runs that holds search.yaml and its data. The search's folder is on that volume,
# so a job that is run again resumes. The GPU nodes need NVIDIA's driver 580 or later.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: fairsearch
spec:
  entrypoint: fairsearch tune /data/search.yaml --cluster clusters/join.yaml --runs /data/runs
  shutdownAfterJobFinishes: true
  backoffLimit: 2
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}    # Ray's head does not start without a token
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: head
              image: &image fairsearch:0.1.0
              resources:
                limits: {cpu: 4, memory: 16Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: fairsearch-runs}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                resources:
                  limits: {cpu: 4, memory: 24Gi, nvidia.com/gpu: 1}
