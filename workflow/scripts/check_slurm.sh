#!/usr/bin/env bash
# Runs two datasets through a real one-node SLURM, and compares the results with a local run.
# Needs root, Debian's slurmctld, slurmd, slurm-client, munge and iproute2, and on PATH a Python
# with the slurm extra. See docs/cluster.md.
set -euo pipefail

# The executor plugin does not pass SLURM_CONF on to jobs, so the default path it must be.
CONFIG=/etc/slurm/slurm.conf
DATASETS=bikes_sample,bikes_by_day
SCRIPT=$(realpath "${BASH_SOURCE[0]}")
ROOT=$(realpath "$(dirname "$SCRIPT")/../..")
export PYTHONPATH="$ROOT/workflow" HELDOUT_OFFLINE=1

fail() {
    echo "Error: $*" >&2
    exit 1
}

wait_for() {
    for _ in {1..60}; do
        if "$@"; then return; fi
        sleep 0.5
    done
    tail "$WORK"/*.log >&2
    fail "SLURM did not start."
}

node_is_idle() { [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; }

slurm_config() {
    local host
    host=$(hostname -s)
    cat <<END
ClusterName=heldout
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$WORK/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
StateSaveLocation=$WORK/state
SlurmdSpoolDir=$WORK/spool
SlurmctldPidFile=$WORK/slurmctld.pid
SlurmdPidFile=$WORK/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc=$WORK/jobs.txt
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=$host Default=YES State=UP
END
}

run_on_cluster() {
    ip link set lo up
    # With 127.0.0.1 alone, getaddrinfo takes the machine to have no IPv4.
    ip address add 127.0.0.2/8 dev lo
    mungekey --create --keyfile "$WORK/munge.key"
    munged --foreground --force --key-file "$WORK/munge.key" --socket "$WORK/munge.socket" \
        --pid-file "$WORK/munge.pid" --seed-file "$WORK/munge.seed" &>"$WORK/munged.log" &
    wait_for test -S "$WORK/munge.socket"
    slurmctld -D &>"$WORK/slurmctld.log" &
    slurmd -D &>"$WORK/slurmd.log" &
    wait_for node_is_idle
    cd "$WORK/cluster"
    # Without an accounting database, the plugin's default of sacct would wait for ever.
    timeout 1500 python -m snakemake --workflow-profile slurm --slurm-no-account \
        --slurm-status-command squeue --slurm-init-seconds-before-status-checks 5 \
        --config datasets="$DATASETS"
}

if [[ ${1:-} == --in-namespace ]]; then
    WORK=$2
    run_on_cluster
    exit
fi

if [[ -e $CONFIG || -L $CONFIG ]]; then fail "$CONFIG exists, and this check will not replace it."; fi
((EUID == 0)) || fail "this needs root, to write $CONFIG and start SLURM."
for program in slurmctld slurmd sbatch munged mungekey ip unshare python; do
    command -v "$program" >/dev/null || fail "$program is not installed. See docs/cluster.md."
done
python -c "import snakemake_executor_plugin_slurm" 2>/dev/null ||
    fail "the executor plugin is not installed. In the clone: pip install '.[slurm]'"

WORK=$(mktemp -d)
clean_up() {
    # unshare ignores SIGTERM while it waits. Its end takes every process of the namespace with it.
    if [[ ${cluster:-} ]]; then kill -KILL "$cluster" && wait "$cluster" || true; fi
    if [[ ${wrote_config:-} ]]; then rm -f "$CONFIG"; fi
    rm -rf "$WORK"
}
trap clean_up EXIT
trap 'exit 130' INT TERM HUP
(set -o noclobber && slurm_config >"$CONFIG")
wrote_config=1

for folder in cluster local; do
    python -m heldout init "$WORK/$folder" --examples >/dev/null
    cat >"$WORK/$folder/config/datasets/bikes_by_day.yaml" <<END
extends: bikes_sample
split: {by: random}
models:
  mixed: {formula: count ~ hour + temp + (1 | date), family: negative_binomial}
  within: {formula: count ~ hour + temp | date, family: poisson, errors: {kind: cluster, column: date}}
questions:
  temperature: {model: mixed, compare: {temp: [10, 25]}, as: ratio}
END
done
# The network namespace has only loopback, so no other machine can reach these daemons.
unshare --net --pid --mount-proc --kill-child bash "$SCRIPT" --in-namespace "$WORK" &
cluster=$!
status=0
wait "$cluster" || status=$?
cluster=
((status == 0)) || fail "the run on SLURM failed."
completed=$(grep -c JobState=COMPLETED "$WORK/jobs.txt") || fail "no job went through SLURM."

(cd "$WORK/local" && python -m snakemake --cores 2 --quiet all --config datasets="$DATASETS")
python -m heldout verify "$WORK/cluster" --datasets "$DATASETS"
python -m heldout diff "$WORK/local" "$WORK/cluster"
echo "SLURM completed $completed jobs, with the results of a local run."
