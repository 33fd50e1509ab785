# Process 1 of a container. It runs each script whose path it is sent, and answers with a line.
# An empty line stops the run. When its input closes, as it does if we die, the container ends.

# Anywhere else, `kill -1` would end all of the user's processes.
[ $$ = 1 ] || { echo "the container has no list of processes of its own" >&2; exit 1; }

work=$1 user=$2
owner=$(stat -c %u:%g "$work") || exit

# What the image's own shell would activate. /etc/profile is left out, as it resets PATH.
[ -z "$user" ] || eval "home=~$user"
[ ! -d "$home" ] || export HOME="$home"
activate='
for file in /etc/profile.d/*.sh ~/.profile ${BASH:+~/.bash_profile ~/.bashrc}; do
    [ ! -r "$file" ] || . "$file" 3>&-
done
exec /bin/sh -c "export -p" >&3'
eval "$("$(command -v bash || echo sh)" -ic "$activate" 3>&1 >/dev/null 2>&1 </dev/null)"
# Without this, git as root refuses a repository that another user owns.
[ "${owner%:*}" = 0 ] || export SUDO_UID="${owner%:*}"

# Commands get a home that they can write to. It leads to the tools in the image's own.
link_home() {
    for entry in "$HOME"/* "$HOME"/.[!.]*; do
        link=$work/home/${entry##*/}
        [ ! -e "$entry" ] || [ -e "$link" ] || [ "${entry##*/}" = .cache ] || ln -s "$entry" "$link"
    done
}

# How often the engine's limits were met, under either version of cgroups.
note_limits() {
    cd /sys/fs/cgroup || return
    grep -sh '^oom_kill ' memory.events memory/memory.oom_control
    grep -sh '^max ' pids.events pids/pids.events
}

exec 3<&0 </dev/null
echo ready
while read -r script <&3; do
    [ -n "$script" ] || continue
    link_home 2>/dev/null
    note_limits >>"${script%/*}/journal"
    { read -r _ <&3; kill -9 -1; } &
    /bin/sh "$script" 3<&- >&2
    while kill -9 -1; do wait; (:); done 2>/dev/null
    note_limits >>"${script%/*}/journal"
    find "$work" ! -user "${owner%:*}" -exec chown -h "$owner" {} + || chown -Rh "$owner" "$work"
    echo ended
done
