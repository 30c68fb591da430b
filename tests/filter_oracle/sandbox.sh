#!/bin/sh
# Runs each of programs/* with the interpreter and options in "$@". The monitor's events go to records/N.events, and
# the program's output to records/N.output. A program named N.stdin is piped in, and any other follows $PROGRAM_OPTION.
# It must start in a temporary directory, inside new user, mount, PID and network namespaces.
set -eu
mkdir -p dev proc records
for directory in /usr /bin /lib /lib64 "$INTERPRETER_PREFIX"; do
    if [ -d "$directory" ]; then
        mkdir -p ".$directory"
        mount --rbind "$directory" ".$directory"
        mount -o remount,bind,ro ".$directory"
    fi
done
mount --bind work work
mount -o remount,bind,ro work
for device in null urandom; do
    touch "dev/$device"
    mount --bind "/dev/$device" "dev/$device"
done
mount -t proc proc proc
ln -s /proc/self/fd/0 dev/stdin

chroot . /bin/sh -s -- "$@" <<'END'
PATH=/usr/bin:/bin
cd /work
for program in /programs/*; do
    name=${program##*/}
    record=/records/${name%.*}
    case $name in
    *.stdin) input=$program operand=- option= ;;
    *) input=data.json operand=$(cat "$program") option=$PROGRAM_OPTION ;;
    esac
    cat "$input" | {
        timeout 20 env -i PATH=$PATH LC_ALL=C.UTF-8 PYTHONPATH=/monitor PYTHONDONTWRITEBYTECODE=1 \
            CANARY=environment-canary "$@" $option "$operand" data.json id_rsa 3>"$record.events" 2>&1
        echo "exit status $?"
    } | head -c 100000 >"$record.output"
done
END
