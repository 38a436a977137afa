"""The scheme for host names."""

def host(name, cluster, parameters):
    return "%s.%s.%s" % (name, cluster, parameters["domain"])
