- group: gateway.networking.k8s.io
  kind: GatewayClass
  degraded: condition('Accepted').status == 'False' && !(condition('Accepted').reason in ['Pending', 'Waiting'])
  healthy: condition('Accepted').status == 'True'

# A listener's certificate may still be being issued.
- group: gateway.networking.k8s.io
  kind: Gateway
  degraded: >-
    !status.?listeners.orValue([]).exists(l, l.?conditions.orValue([]).exists(c, c.?reason.orValue('') == 'InvalidCertificateRef' && recent(c))) &&
    ([status] + status.?listeners.orValue([])).exists(part, part.?conditions.orValue([]).exists(c,
      c.?observedGeneration.orValue(metadata.?generation.orValue(0)) >= metadata.?generation.orValue(0) &&
      (c.type in ['Accepted', 'ResolvedRefs'] && c.status == 'False' && c.?reason.orValue('') != 'Pending' ||
       c.type == 'Programmed' && c.status == 'False' && c.?reason.orValue('') == 'Invalid' ||
       c.type == 'Conflicted' && c.status == 'True')))
  healthy: >-
    condition('Accepted').status == 'True' && condition('Programmed').status == 'True' &&
    status.?listeners.orValue([]).all(l, l.?conditions.orValue([]).all(c, !(c.type in ['Programmed', 'ResolvedRefs']) || c.status == 'True'))

# A parent that a route has left may keep its entry, so only those about the present generation count.
# No controller answers for a parent that does not exist. One that does answers for all its sections at once.
# Meshes differ in how they write a Service's group.
- &route
  group: gateway.networking.k8s.io
  kind: HTTPRoute
  degraded: >-
    status.?parents.orValue([]).exists(p, p.?conditions.orValue([]).exists(c,
      c.?observedGeneration.orValue(metadata.?generation.orValue(0)) >= metadata.?generation.orValue(0) &&
      c.type in ['Accepted', 'ResolvedRefs'] && c.status == 'False' && c.?reason.orValue('') != 'Pending'))
  healthy: >-
    [status.?parents.orValue([]).map(p, p.?conditions.orValue([]).filter(c,
      c.?observedGeneration.orValue(metadata.?generation.orValue(0)) >= metadata.?generation.orValue(0)))
    ].all(parents,
      parents.exists(p, p.exists(c, c.type == 'Accepted')) &&
      parents.all(p, p.all(c, !(c.type in ['Accepted', 'ResolvedRefs', 'Programmed']) || c.status == 'True'))) &&
    size(spec.?parentRefs.orValue([]).filter(ref, !status.?parents.orValue([]).exists(p,
      p.?parentRef.?name.orValue('') == ref.name && p.parentRef.?kind.orValue('Gateway') == ref.?kind.orValue('Gateway') &&
      (ref.?kind.orValue('') == 'Service' ||
       p.parentRef.?group.orValue('gateway.networking.k8s.io') == ref.?group.orValue('gateway.networking.k8s.io')) &&
      p.parentRef.?namespace.orValue(metadata.?namespace.orValue('default')) == ref.?namespace.orValue(metadata.?namespace.orValue('default')) &&
      p.?conditions.orValue([]).exists(c, c.type == 'Accepted' &&
        c.?observedGeneration.orValue(metadata.?generation.orValue(0)) >= metadata.?generation.orValue(0))))) == 0
  message: >-
    status.?parents.orValue([]).exists(p, p.?conditions.orValue([]).exists(c,
      c.?observedGeneration.orValue(metadata.?generation.orValue(0)) >= metadata.?generation.orValue(0) &&
      c.type in ['Accepted', 'ResolvedRefs'] && c.status == 'False')) ? '' :
    spec.?parentRefs.orValue([]).filter(ref, !status.?parents.orValue([]).exists(p,
      p.?parentRef.?name.orValue('') == ref.name && p.parentRef.?kind.orValue('Gateway') == ref.?kind.orValue('Gateway') &&
      (ref.?kind.orValue('') == 'Service' ||
       p.parentRef.?group.orValue('gateway.networking.k8s.io') == ref.?group.orValue('gateway.networking.k8s.io')) &&
      p.parentRef.?namespace.orValue(metadata.?namespace.orValue('default')) == ref.?namespace.orValue(metadata.?namespace.orValue('default')) &&
      p.?conditions.orValue([]).exists(c, c.type == 'Accepted' &&
        c.?observedGeneration.orValue(metadata.?generation.orValue(0)) >= metadata.?generation.orValue(0))))
    .map(ref, 'no controller has answered for its parent ' + ref.?kind.orValue('Gateway') + ' ' +
      (has(ref.namespace) ? ref.namespace + '/' : '') + ref.name)[0]
- {<<: *route, kind: GRPCRoute}
- {<<: *route, kind: TCPRoute}
- {<<: *route, kind: TLSRoute}
- {<<: *route, kind: UDPRoute}

# Gloo Edge has a state for each of its installations, as a word or as a number: 1 is Accepted, and 2 Rejected.
- &gloo
  group: gateway.solo.io
  kind: "*"
  degraded: >-
    (has(status.statuses) ? status.statuses.map(name, status.statuses[name]) : [status]).exists(s, s.?state.orValue(0) in ['Rejected', 2])
  healthy: >-
    has(status.statuses) ? status.statuses.all(name, status.statuses[name].?state.orValue(0) in ['Accepted', 1]) :
    has(status.state) ? status.state in ['Accepted', 1] : kind != 'VirtualService'
  message: >-
    has(status.statuses) ? status.statuses.map(name, has(status.statuses[name].reason), status.statuses[name].reason)[0] : status.reason
- {<<: *gloo, group: gloo.solo.io}
