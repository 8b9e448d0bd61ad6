#!/usr/bin/env bash
# Runs a sweep through a private one-node Slurm on loopback, requeues a task on the way, and compares the errors with
# those of the plain sweep. It asks for more shards than an array may have, and needs root, and Debian's slurm-wlm
# and munge.
#
#     benches/slurm.sh target/release/pinnwave
set -euo pipefail
binary=$(realpath "$1")
home=$(mktemp -d)
cd "$home"
chmod 755 .
export SLURM_CONF=$home/slurm.conf
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$home"' EXIT

cat >slurm.conf <<CONF
ClusterName=pinnwave
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=26817
SlurmdPort=26818
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$home/munge.socket,cred_expire=5
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
MaxArraySize=4
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES
CONF
echo CgroupPlugin=cgroup/v1 >cgroup.conf
mkdir state spool
mungekey --create --keyfile munge.key
munged --foreground --key-file munge.key --socket "$home/munge.socket" --pid-file munge.pid --seed-file munge.seed 2>munge.log &
sleep 1
slurmctld -D 2>slurmctld.log &
slurmd -D -N node 2>slurmd.log &

await() {
    for _ in $(seq 600); do eval "$1" && return; sleep 0.5; done
    tail ./*.log cluster/*.log
    echo "gave up waiting for: $1"
    exit 1
}
await '[ "$(sinfo -h -o %t 2>/dev/null)" = idle ]'

sweep=(sweep --device cpu --set stage.2.steps=100 --checkpoint 0)
job=$(sbatch --parsable "$("$binary" "${sweep[@]}" --slurm 4 --out cluster)")
await 'ls cluster/1-*/checkpoint.bin >/dev/null 2>&1'
scontrol requeue "${job}_1"
await '[ -z "$(squeue -h)" ]'
grep "stopped by a signal" cluster/shard-1.log
grep "CANCELLED" cluster/shard-1.log

"$binary" "${sweep[@]}" --out plain 2>/dev/null
diff <(cut -d, -f1-8 plain/sweep.csv) <(cut -d, -f1-8 cluster/sweep.csv)
echo "The sweep through Slurm has the errors of the plain one."
