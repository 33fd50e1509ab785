import pytest

from pytest_patchverdict.proof.sandboxes import Ended, Limits, SandboxError
from pytest_patchverdict.proof.sandboxes._journal import Journal
from tests.proof.sandboxes.conftest import CONFINED
from tests.proof.sandboxes.test_promises import holding

each = pytest.mark.parametrize("name", [*CONFINED, "none"])
POSTGRES = 'initdb -D "$TMPDIR/pg" -U postgres -A trust --no-sync && pg_ctl -D "$TMPDIR/pg" start'


@each
def test_the_command_waits_for_each_service_on_time_that_is_not_its_own(opened, name, port):
    services = [
        f"echo noise; sleep 1.2; socat TCP-LISTEN:{port},bind=127.0.0.1,fork 'SYSTEM:echo one'",
        "(sleep 0.3; exec setsid socat UNIX-LISTEN:socket,fork 'SYSTEM:echo two') &",
    ]
    script = f"socat -u TCP:localhost:{port} -; socat -u UNIX:socket -"
    assert opened(name)(script, services=services, seconds=1.2) == Ended(0, "one\ntwo\n")
    assert not holding(f"TCP-LISTEN:{port}")


@each
def test_a_service_leaves_no_data_and_the_command_keeps_its_own(opened, name, port):
    run = opened(name)
    (run.copy / "var").mkdir()
    service = 'mkdir var/data "$TMPDIR/data" && [ ! -e dump ] && '
    service += f"socat TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr 'SYSTEM:touch dump'"
    script = f"socat -u TCP:127.0.0.1:{port} -; ls dump; touch var/built report"
    for _ in range(2):
        assert run(script, services=[service]).output == "dump\n"
        assert (run.copy / "report").exists()
        assert [path.name for path in (run.copy / "var").iterdir()] == ["built"]


@each
@pytest.mark.parametrize("ending", ["exit 3", "exit 0", "sleep 60"])
def test_a_service_that_ends_or_never_listens_is_an_error(opened, name, ending):
    waits = ending == "sleep 60" or (name, ending) == ("none", "exit 0")
    run = opened(name, limits=Limits(start_seconds=1 if waits else 90))
    with pytest.raises(SandboxError, match=r"\nlast words$"):
        run("touch ran", services=[f"echo last words; {ending}"])
    assert not (run.copy / "ran").exists()


@pytest.mark.parametrize("name", ["bwrap", "none"])
def test_redis_starts_empty_for_each_run_even_as_a_daemon(opened, name, port):
    run = opened(name)
    redis = f"redis-server --bind 127.0.0.1 --port {port} --daemonize yes --pidfile pid"
    script = f"redis-cli -p {port} incr runs; redis-cli -p {port} save"
    assert [run(script, services=[redis]).output for _ in range(2)] == ["1\nOK\n"] * 2
    assert not holding(f"127.0.0.1:{port}")


def test_postgres_has_made_its_database_before_the_command_runs(opened):
    service = POSTGRES + " && createdb -U postgres shop"
    script = 'exec "$(ls /usr/lib/postgresql/*/bin/psql | tail -n 1)" -U postgres shop -Atc'
    run = opened("bwrap")
    assert run(f"{script} 'select 6 * 7'", services=[service]) == Ended(0, "42\n")
    assert not list((run.work / "tmp").iterdir())


def test_every_kind_of_refusal_is_counted_and_stray_lines_are_not():
    def counters(count):
        return (
            f"Ip: InReceives OutNoRoutes\nIp: {count * 9} {count}\n"
            f"Tcp: MaxConn AttemptFails\nTcp: -1 {count}\nUdp: NoPorts\nUdp: {count}\n"
            f"Ip6OutNoRoutes \t{count}\nUdp6NoPorts \t{count}\n"
        )

    journal = Journal(counters(1) + "Tcp: a b c\n\nended ²\n" + counters(3) + "Udp: 7")
    assert (journal.refused, journal.number("ended")) == (10, None)
