"""In either runtime of a Spec, what is meant to vanish is neither drift nor a failure."""

from support import specs
from support.platform import eventually


def job(name, home, **spec):
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "migrate:1"}]}}
    return specs.kubernetes("batch/v1", "Job", name, home, spec={"template": pod, **spec})


def test_a_job_that_removes_itself_and_a_local_file_are_not_missed(api, cluster, deploy, home):
    path = f"/apis/batch/v1/namespaces/{home}/jobs/migrate"
    migration = job("migrate", home, ttlSecondsAfterFinished=0)
    after = specs.config_map("after", home, job=specs.path_to(migration, "metadata.name"))
    app = deploy(migration, after, specs.terraform("local_file", "note", filename="note.txt", content="a"))
    run = api.approve(api.plan(app.id))
    eventually(lambda: cluster.client.find(path), "the job")
    # What the TTL controller does, which this cluster lacks.
    cluster.client.send("DELETE", path, {"propagationPolicy": "Background"})
    api.finish(run)
    assert cluster.client.find(f"/api/v1/namespaces/{home}/configmaps/after")["data"] == {"job": "migrate"}

    assert specs.changes(api, api.run(app.id, "check_drift")) == {}
    assert api.read(app.id)["drifted"] is False
    api.run(app.id, "destroy")
