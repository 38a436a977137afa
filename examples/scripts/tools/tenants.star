load("tools/names.star", "host")

def generate(ctx):
    rows = []
    for name, tenant in yaml.decode(ctx.read("tenants.yaml")).items():
        for cluster, keys in ctx.clusters.items():
            if keys["region"] not in tenant["regions"]:
                continue
            defaults = {
                "replicas": 1,
                "host": host(name, cluster, ctx.parameters),
            }
            rows.append({"cluster": cluster, "tenant": name, "values": merge(defaults, tenant.get("values"))})
    return rows
