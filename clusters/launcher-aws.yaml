# For Ray's cluster launcher, not for --cluster. Checked against Ray's schema; it has not been run on AWS.
#   ray up clusters/launcher-aws.yaml
#   aws iam attach-role-policy --role-name ray-autoscaler-v1 --policy-arn arn:aws:iam::aws:policy/AmazonSSMReadOnlyAccess
#   ray exec clusters/launcher-aws.yaml 'fairsearch tune bios.yaml --cluster clusters/join.yaml --set cluster.max_workers=16'
#   ray rsync-down clusters/launcher-aws.yaml runs/ runs/
# The second command is needed once, so that the head may look up the workers' image. An image's own id needs none.
cluster_name: fairsearch
max_workers: 4
idle_timeout_minutes: 10
provider: {type: aws, region: us-west-2}
auth: {ssh_user: ubuntu}
docker:
  image: rayproject/ray:2.61.0-py311-gpu
  container_name: fairsearch
available_node_types:
  head:
    resources: {CPU: 0}           # the head drives, and trains nothing
    node_config:
      InstanceType: m6i.2xlarge
      # AWS's current image for deep learning. Ray's default has a driver too old for torch, which needs 580.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g5.2xlarge
      ImageId: *image
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
head_node_type: head
file_mounts:
  ~/fairsearch: dist              # made by `python -m build --wheel`
setup_commands:
  - pip install ~/fairsearch/fairsearch-*.whl
