def generate(ctx):
    if "backups" not in ctx.row:
        return []
    return [{
        "apiVersion": "hubward.io/v1alpha1",
        "kind": "App",
        "metadata": {"name": "backup-" + ctx.row["backups"]},
        "spec": {
            "destination": {"name": ctx.row["cluster"], "namespace": "backups"},
            "source": {"path": "charts/settings", "helm": {"valuesObject": {"host": ctx.parameters["store"]}}},
        },
    }]
