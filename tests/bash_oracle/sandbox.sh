#!/bin/sh
# Runs each of scripts/* with the shell named in $1, and records the commands that it ran in records/.
# It must start in a temporary directory, inside new user, mount, PID and network namespaces.
set -eu
mkdir -p bin dev proc records stubs tmp work
for directory in usr lib lib64 etc/alternatives; do
    if [ -d "/$directory" ]; then
        mkdir -p "$directory"
        mount --rbind "/$directory" "$directory"
        mount -o remount,bind,ro "$directory"
    fi
done
touch dev/null
mount --bind /dev/null dev/null
mount -t proc proc proc
mount -t tmpfs tmpfs tmp
ln -s /proc/self/fd dev/fd
ln -s "$(readlink -f /bin/sh)" bin/sh
ln -s "$(readlink -f "$(command -v "$1")")" "bin/$1"
ln -s "$(readlink -f "$(command -v bash)")" stubs/sh
for program in bash cat env; do
    ln -s "$(readlink -f "$(command -v "$program")")" "stubs/$program"
done

# Creates the stub $1, which appends a record (host, program, arguments) and then runs $2. A single write keeps the
# records of a pipeline from interleaving.
create_stub() {
    cat >"stubs/$1" <<END
#!/bin/sh
IFS='$(printf '\037')'
set -- "\${REMOTE_HOST-}" $1 "\$@"
printf '%s\\036' "\$*" >>"\$RECORD"
$2
END
    chmod +x "stubs/$1"
}
create_stub alpha :
create_stub beta :
create_stub fails 'exit 1'
create_stub prints 'echo some output'
# Like sshd, the ssh stub joins its arguments and passes them to a shell with a clean environment.
# HOME is `~`, which is how tagout represents a remote home directory.
cat >stubs/ssh <<'END'
#!/bin/sh
host=$1
shift
exec env -i PATH="$PATH" HOME='~' LC_ALL=C.UTF-8 RECORD="$RECORD" REMOTE_HOST="$host" bash --norc -c "$*"
END
chmod +x stubs/ssh

# `cat` ends only when every process that a script left behind has closed descriptor 3.
chroot . /bin/sh -s "$1" <<'END' 3>&1 | cat
PATH=/usr/local/bin:/usr/bin
cd /work
for script in /scripts/*; do
    record=/records/${script##*/}
    timeout 30 env -i PATH=/stubs HOME=/local-home LC_ALL=C.UTF-8 RECORD="$record" "/bin/$1" "$script" </dev/null >/dev/null 2>&1
    # Bash 5.2 loses a `;` after a here-document inside `$(…)`, which can leave a loop without its `break`.
    [ $? != 124 ] || rm -f "$record"
done
END
