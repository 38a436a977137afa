"""Checks that an instance's operator is on the same cluster, and has the instance wait for it."""

def instances(ctx, cluster):
    """Returns the template of each instance on a cluster, whose own files win over the fleet's."""
    found = {}
    for path in ctx.glob("fleet/apps/*.yaml") + ctx.glob("clusters/%s/apps/*.yaml" % cluster):
        name = path.split("/")[-1].removesuffix(".yaml")
        found[name] = (yaml.decode(ctx.read(path)) or {}).get("template")
    return found

def generate(ctx):
    row = ctx.row
    path = "templates/%s/defaults.yaml" % row["template"]
    defaults = (yaml.decode(ctx.read(path)) if ctx.exists(path) else None) or {}
    operator = defaults.get("operator")
    if not operator:
        return [{}]  # The row stays as it is.

    running = [name for name, template in instances(ctx, row["cluster"]).items() if template == operator]
    if not running:
        fail("%s needs an instance of %s on cluster %s" % (row["instance"], operator, row["cluster"]))
    return [{"values": {"needs": defaults.get("needs", []) + running}}]
