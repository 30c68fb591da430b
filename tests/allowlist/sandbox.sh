# shellcheck shell=bash
# Builds a temporary root, then traces each NUL-terminated command of standard input inside it.
# Runs as root in a new user namespace, which maps to an unprivileged user outside it.
# $1 is the list of system calls to trace, $2 the timeout of each command in seconds, and $3 the fixture script.
set -eu
calls=$1 seconds=$2 root=/tmp/root

mount -t tmpfs tmpfs /tmp
mkdir "$root" && mount -t tmpfs tmpfs "$root" && cd "$root"
mkdir -p dev/shm proc sys run/lock tmp scratch root boot srv/app stubs
for directory in usr var opt bin sbin lib lib64; do
  if [ -L "/$directory" ]; then
    cp -P "/$directory" .
  elif [ -d "/$directory" ]; then
    mkdir "$directory" "/tmp/$directory-upper" "/tmp/$directory-work"
    mount -t overlay overlay -o "lowerdir=/$directory,upperdir=/tmp/$directory-upper,workdir=/tmp/$directory-work" "$directory"
  fi
done
for device in null zero random urandom; do
  touch "dev/$device" && mount --bind "/dev/$device" "dev/$device"
done
ln -s /proc/self/fd dev/fd && ln -s fd/0 dev/stdin && ln -s fd/1 dev/stdout && ln -s fd/2 dev/stderr
mount -t sysfs -o ro sysfs sys
mount -t tmpfs tmpfs var/log
ip link set lo up

# The copy is owned by this namespace's root, so a permission check does not stop a program before it attempts a write.
cp -r /etc . 2>/dev/null || true
echo 'nameserver 127.0.0.1' > etc/resolv.conf.new && mv etc/resolv.conf.new etc/resolv.conf
printf '#!/bin/sh\n' > stubs/1 && chmod +x stubs/1
chroot . bash -c "$3" >/dev/null 2>&1 </dev/null
echo ready

while IFS= read -r -d '' command; do
  status=0
  timeout --foreground --signal KILL "$seconds" \
    unshare --pid --fork --kill-child --mount-proc --root "$root" --wd /srv/app \
    env -i HOME=/root TMPDIR=/scratch TERM=dumb PYTHONDONTWRITEBYTECODE=1 CHECKPOINT_DISABLE=1 PATH="$PATH:/stubs" \
    strace --follow-forks --seccomp-bpf -qq -y -s 200 -e signal=none -e "trace=$calls" -o /trace \
    bash -c "$command" >/dev/null 2>&1 </dev/null || status=$?
  printf '%s\nexit %s\n' "$(<trace)" "$status"
done
