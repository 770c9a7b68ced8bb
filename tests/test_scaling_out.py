"""A real Dask cluster and a real S3 server, both on loopback."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from moto.server import ThreadedMotoServer
from pyarrow import fs
from support import ROOT, assert_close, command, command_json, python

import crosstally as ct

LOG = pd.read_csv(ROOT / "examples" / "synthetic_scores.csv")
CLUSTERS = ROOT / "examples" / "synthetic_clusters.csv"
OPTIONS = {"truth": "human", "predicted": "engine", "by": "item"}
FLAGS = ("--truth", "human", "--predicted", "engine", "--by", "item")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_workers_give_the_local_results_and_errors(client, tmp_path):
    LOG.to_parquet(tmp_path / "log", partition_cols=["item"])
    LOG.iloc[:9].to_csv(tmp_path / "log" / "more.csv")
    address = ("--scheduler", client.scheduler.address)
    run = ("score", tmp_path / "log", *FLAGS, "--ci", "--unit", "student")
    assert command_json(*run, *address) == command_json(*run)
    clusters = ("clusters", CLUSTERS, "--features", "z_*", "--assignments", "*_?", "--by", "split")
    assert command_json(*clusters, *address) == command_json(*clusters)
    # Long enough to be shared among workers, with an odd label in the second share.
    rows = np.arange(9_000_000)
    long = pd.DataFrame(
        {"human": np.int8(1), "engine": np.where(rows % 8_500_000 == 8_400_000, 7, 1)}
    )
    long.to_parquet(tmp_path / "long.parquet", row_group_size=1 << 19)
    run = ("score", tmp_path / "long.parquet", *FLAGS[:4])
    assert command_json(*run, *address) == command_json(*run)
    remote, local = command(*run, "--labels", "1", *address), command(*run, "--labels", "1")
    assert (remote.stderr, "row 8400001" in local.stderr) == (local.stderr, True)


@pytest.mark.parametrize("name", ["score", "clusters"])
def test_commands_on_a_terminal(client, name):
    arguments = [ROOT / "examples" / "synthetic_scores.csv", *FLAGS]
    if name == "clusters":
        arguments = [CLUSTERS, "--features", "z_*", "--assignments", "*_4"]
    screen, terminal = os.openpty()
    run = [sys.executable, "-m", "crosstally", name, *arguments]
    shown = b""
    with subprocess.Popen(
        [*run, "--scheduler", client.scheduler.address], stdout=terminal, stderr=terminal
    ) as process:
        os.close(terminal)
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as output:
            while chunk := output.read(4096):
                shown += chunk
    assert (process.returncode, b"0 invalid" in shown) == (0, True), shown


def test_a_worker_killed_in_mid_run_loses_nothing(client, tmp_path):
    marker = str(tmp_path / "killed")

    def die_once(part):
        if len(part) and part.index[0] == 1000 and not os.path.exists(marker):
            open(marker, "x").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    frame = dd.from_pandas(LOG, npartitions=20).map_partitions(die_once, meta=LOG[:0])
    assert (
        ct.score(frame, **OPTIONS, scheduler=client).to_json() == ct.score(LOG, **OPTIONS).to_json()
    )
    assert os.path.exists(marker)


def test_each_partition_is_computed_once_a_pass(tmp_path):
    def load(number):
        with open(tmp_path / "calls", "a") as calls:
            calls.write(".")
        return LOG[500 * number : 500 * number + 500]

    frame = dd.from_map(load, range(4), meta=LOG[:0])
    features = ["human2", "old_engine"]
    assert ct.kappa(frame.human, frame.engine) == ct.kappa(LOG.human, LOG.engine)
    assert ct.score(frame, **OPTIONS).to_json() == ct.score(LOG, **OPTIONS).to_json()
    assert_close(
        ct.davies_bouldin(frame[features], frame.human), ct.davies_bouldin(LOG[features], LOG.human)
    )
    assert len((tmp_path / "calls").read_text()) == 4 * 4


def test_dask_arrays():
    X, a, b = LOG[["human2", "old_engine"]].to_numpy(), LOG.human.to_numpy(), LOG.engine.to_numpy()
    lazy = da.from_array(a, 300)
    assert ct.kappa(lazy, da.from_array(b, 170), sample_weight=a) == ct.kappa(a, b, sample_weight=a)
    assert ct.cluster_kappa(lazy, b) == ct.cluster_kappa(a, b)
    assert_close(ct.davies_bouldin(da.from_array(X, (700, 1)), lazy), ct.davies_bouldin(X, a))
    with pytest.raises(ct.InputError, match="partition 0: truth at row"):
        ct.kappa(lazy, lazy, labels=[0, 1])


def test_without_the_extra_the_flag_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    done = command("score", CLUSTERS, *FLAGS, "--scheduler", "tcp://127.0.0.1:1")
    assert (done.exit_code, "crosstally[dask]" in done.stderr) == (2, True)


def test_s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        endpoint = "http://{}:{}".format(*server.get_host_and_port())
        keys = {"access_key": "dummy", "secret_key": "dummy", "region": "us-east-1"}
        store = fs.S3FileSystem(endpoint_override=endpoint, allow_bucket_creation=True, **keys)
        store.create_dir("logs")
        for name, data in [
            ("day=1/a.parquet", LOG[:700].to_parquet()),
            ("day=2/b.csv", LOG[700:].to_csv().encode()),
            ("_temporary/a.parquet", LOG.to_parquet()),
            ("../odd[1]/log.csv", LOG.to_csv().encode()),
            ("../odd1/log.csv", LOG[:5].to_csv().encode()),
        ]:
            with store.open_output_stream(os.path.normpath(f"logs/run/{name}")) as file:
                file.write(data)
        environment = {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        code = f"""
import crosstally as ct, json
files = ["s3://logs/run/day=1/a.parquet", "s3://logs/run/day=2"]
sources = ["s3://logs/run/", "s3://logs/**/[ab].*", "s3://logs/run/*", files, "s3://logs/odd[1]"]
print(json.dumps([ct.score(source, **{OPTIONS}).to_dicts() for source in sources]))
"""
        assert (
            json.loads(python(code, env=environment)) == [ct.score(LOG, **OPTIONS).to_dicts()] * 5
        )
    finally:
        server.stop()
