# What runs in every sandbox: the services, then the command. It needs only sh, grep and sleep.
# Each step is noted in "$run/journal". Lines added after these give the values and call main.

note() { echo "$*" >>"$run/journal"; }

has_own_network() {
    [ -r /proc/net/snmp ] || return
    [ -z "$host_network" ] || [ "$(readlink /proc/self/ns/net)" != "$host_network" ]
}

note_counters() {
    [ -z "$sockets" ] || grep -shE '^(Ip:|Tcp:|Udp:|Ip6OutNoRoutes|Udp6NoPorts)' \
        /proc/net/snmp /proc/net/snmp6 >>"$run/journal"
}

count_listeners() {
    # In these tables, 0A is a listening TCP socket and 00010000 a listening Unix one.
    grep -shE '^listens|:0000 0A |: [0-9A-F]+ 0+ 00010000 ' ${sockets:-"$run/listeners"} | grep -c .
}

# Whether another process of ours is at work. Among strangers, ours have our group or our script.
is_busy() {
    [ -r /proc/$$/stat ] || return
    read -r line </proc/$$/stat
    set -- ${line##*) }
    group=$3
    for file in /proc/[0-9]*/stat; do
        [ "$file" != /proc/$$/stat ] && read -r line <"$file" || continue
        set -- ${line##*) }
        [ "$1" = R ] || [ "$1" = D ] || continue
        [ -n "$sockets" ] || [ "$3" = "$group" ] || [ "${file%stat}fd/9" -ef "$0" ] || continue
        return 0
    done 2>/dev/null
    return 1
}

# Whether a process that began after this one may be alive.
may_have_daemon() {
    [ -n "$sockets" ] || return 0
    for file in /proc/[0-9]*; do [ "${file#/proc/}" -le "$1" ] || return 0; done
    return 1
}

start_service() {
    # The sandbox may still be starting listeners of its own.
    looks=0
    while [ $((looks += 1)) -lt 30 ] && is_busy; do sleep 0.03; done
    before=$(count_listeners)
    note service "$1"
    (
        enter "$copy"
        for programs in /usr/sbin /usr/lib/postgresql/*/bin /usr/pgsql-*/bin; do
            PATH=$PATH:$programs
        done
        /bin/sh -c "$2"
        echo $? >"$run/status$1"
    ) >>"$run/service$1" 2>&1 &
    # Once it listens it may have more to do, such as making a database, so it must also fall idle.
    idle=0 looks=0
    while [ $idle -lt 6 ] && [ $looks -lt 500 ]; do
        sleep 0.03
        status=
        [ ! -s "$run/status$1" ] || read -r status <"$run/status$1"
        [ -z "$status" ] || { [ "$status" = 0 ] && may_have_daemon $!; } || exit
        [ $looks -gt 0 ] || [ "$(count_listeners)" -gt "$before" ] || continue
        [ -z "$status" ] || return 0
        looks=$((looks + 1)) idle=$((idle + 1))
        ! is_busy || idle=0
    done
}

note_dead_services() {
    for file in "$run"/status*; do
        [ -s "$file" ] && read -r status <"$file" && [ "$status" != 0 ] || continue
        note died "${file##*status}"
    done
}

await_go() {
    note listening
    until [ -s "$run/go" ]; do sleep 0.01; done
}

main() {
    # This file holds the user's variables, so it is emptied. Left open, it marks our processes.
    exec 9>"$0" </dev/null
    ulimit -c 0
    ulimit -f "$file_blocks"
    sockets=
    ! has_own_network || sockets="/proc/net/tcp /proc/net/tcp6 /proc/net/unix"
    start_services
    note_counters
    # A command that is stopped at a limit leaves these as its last counts. One that a wrapper has
    # put out of our reach is stopped here, once its folder is gone.
    while sleep 0.5; do [ -d "$run" ] || kill -9 0; note_counters; done &
    note started
    (enter "$folder" && exec "$@") >>"$run/output" 2>&1
    ended=$?
    note_counters
    [ $ended = 0 ] || note_dead_services
    note ended $ended
}
