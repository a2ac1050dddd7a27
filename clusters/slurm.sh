#!/usr/bin/env bash
# Starts Ray on the nodes of a Slurm allocation and runs a search there.
#   sbatch clusters/slurm.sh bios.yaml
# Submit it from an environment that has fairsearch. When time runs out, submit it again: it resumes.
#SBATCH --job-name=fairsearch
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=2
#SBATCH --time=12:00:00
set -euo pipefail

# Every node needs the same token, which srun passes on with the environment.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
head=$(hostname)
# Slurm may know this node by another name than its host name.
head_node=${SLURMD_NODENAME:-$head}
port=$((20000 + SLURM_JOB_ID % 10000))
# Some releases of Slurm give each step one core, whatever the job asked for, unless srun is told again.
step=(srun --overlap --cpus-per-task "$SLURM_CPUS_PER_TASK")
node=(ray start --block --num-cpus "$SLURM_CPUS_PER_TASK")

# A head with this file in its home does not ask cloud metadata addresses where it runs.
private=$(mktemp -d)
echo '{}' >"$private/ray_bootstrap_config.yaml"
"${step[@]}" --nodes 1 --ntasks 1 --nodelist "$head_node" \
  env HOME="$private" "${node[@]}" --head --port "$port" --include-dashboard false &
for _ in {1..60}; do ray status --address "$head:$port" >/dev/null 2>&1 && break || sleep 2; done
if ((SLURM_JOB_NUM_NODES > 1)); then
  others=$((SLURM_JOB_NUM_NODES - 1))
  "${step[@]}" --nodes "$others" --ntasks "$others" --exclude "$head_node" "${node[@]}" --address "$head:$port" &
fi

# Nodes that join later are put to work as they come. Slurm ends Ray with the job.
fairsearch tune "$@" --cluster clusters/join.yaml --set "cluster.address=$head:$port"
