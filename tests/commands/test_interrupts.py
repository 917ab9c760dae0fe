"""A stop that arrives in the middle of a write to the store."""

import signal
import time

import pytest
from sqlalchemy import event
from sqlalchemy.engine import Engine

from pipelines.tracking.interrupts import stops_between_transactions


def test_a_stop_waits_for_the_transaction(store):
    def stop(_):
        signal.raise_signal(signal.SIGINT)

    run_id = store.create_run("0").info.run_id
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    event.listen(Engine, "commit", stop, once=True)
    try:
        with pytest.raises(KeyboardInterrupt), stops_between_transactions():
            store.set_tag(run_id, "written", "whole")
            time.sleep(60)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        event.remove(Engine, "commit", stop)
        signal.signal(signal.SIGINT, before)
    assert store.get_run(run_id).data.tags["written"] == "whole"
    store.set_terminated(run_id, "KILLED")
