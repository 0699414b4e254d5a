#!/bin/sh
# Starts a Slurm of one node with two pretended GPUs, runs a command as its login node, and ends: FOLDER DRIVER COMMAND...
# It must be the first process of private PID, UTS, mount and network namespaces, so that the daemons end with it and
# nothing reaches them. Jobs see the driver in the folder DRIVER; the command sees that folder empty.
set -eu
folder=$1 driver=$2
shift 2
PATH=$PATH:/usr/sbin:/sbin

hostname node
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Slurm resolves names only where there is an address besides 127.0.0.1
printf '127.0.0.1 localhost node\n' >"$folder/hosts"
mount --bind "$folder/hosts" /etc/hosts
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /sys/fs/cgroup # the machine's own are not Slurm's to manage
mkdir /run/munge /run/state /run/spool
mknod /run/gpu0 c 1 3 # Slurm gives a job only GPUs that are devices
mknod /run/gpu1 c 1 5

export SLURM_CONF="$folder/slurm.conf"
echo 'Name=gpu File=/run/gpu[0-1]' >"$folder/gres.conf"
echo 'CgroupPlugin=cgroup/v1' >"$folder/cgroup.conf"
cat >"$SLURM_CONF" <<SETTINGS
ClusterName=gpu-env
SlurmctldHost=node
SlurmUser=root
SlurmctldLogFile=$folder/controller.log
SlurmdLogFile=$folder/node.log
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
GresTypes=gpu
NodeName=node CPUs=2 Gres=gpu:2
PartitionName=all Nodes=node Default=YES
SETTINGS

mungekey --create --keyfile /run/munge/key
munged --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
slurmctld
slurmd
tries=0
until [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ]; do
    tries=$((tries + 1))
    if [ "$tries" -gt 60 ]; then
        tail "$folder/controller.log" "$folder/node.log" >&2
        exit 1
    fi
    sleep 1
done
# shellcheck disable=SC2016 # the inner shell expands these
unshare --mount sh -c 'mount -t tmpfs tmpfs "$0" && exec "$@"' "$driver" "$@"
