apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kites.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Kite, plural: kites}
  versions:
    - {name: v1alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
    - {name: v1beta1, served: true, storage: false, deprecated: true, schema: {openAPIV3Schema: {type: object}}}
    - name: v2
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          x-kubernetes-validations: [{rule: "!self.metadata.name.startsWith('bad')"}]
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 20}}}
            spec: {type: object, properties: {size: {type: integer}}}
            status: {type: object, properties: {height: {type: integer}}}
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, required: [phase], properties: {phase: {type: string, enum: [Flying]}, height: {type: integer}}}
            spec:
              type: object
              properties:
                size: {type: integer, minimum: 1, maximum: 10}
                small: {type: integer, format: int32}
                ratio: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: true, multipleOf: 0.1}
                flag: {type: boolean}
                colour: {type: string, enum: [red, blue]}
                level: {type: integer, enum: [1, 2]}
                code: {type: string, pattern: '^[a-zé]+$', minLength: 2, maxLength: 3}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: '^[a-z]+$'}
                maybe: {type: string, nullable: true, enum: [a]}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                bare: {type: object}
                loose: {type: object, additionalProperties: true}
                counts: {type: object, minProperties: 1, maxProperties: 2, additionalProperties: {type: integer}}
                tags: {type: array, minItems: 1, maxItems: 3, x-kubernetes-list-type: set, items: {type: string}}
                holes: {type: array, items: {type: string, nullable: true}}
                filled: {type: array, items: {type: string, default: a}}
                rows: {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object, properties: {a: {type: string}}}}
                tail:
                  type: object
                  required: [length, knots]
                  properties: {length: {type: integer}, knots: {type: integer, default: 3}}
                reel:
                  type: object
                  required: [line]
                  properties:
                    line: {type: object, default: {}, properties: {metres: {type: integer, default: 5}}}
                  x-kubernetes-validations: [{rule: self.line.metres == 5}]
                open:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    closed: {type: object, properties: {a: {type: string}}}
                strings:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name, side]
                  items:
                    type: object
                    required: [name]
                    properties: {name: {type: string}, side: {type: string, default: left}}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                typed: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: string}}}
                choice:
                  type: object
                  properties: {a: {type: string}, b: {type: string}, c: {type: string}}
                  oneOf: [{required: [a]}, {required: [b]}]
                  not: {required: [c]}
                  allOf: [{properties: {a: {maxLength: 1}}}]
                when: {type: string, format: date-time}
                day: {type: string, format: date}
                every: {type: string, format: duration, x-kubernetes-validations: [{rule: "self >= duration('1m')"}]}
                blob: {type: string, format: byte}
                address: {type: string, anyOf: [{format: ipv4}, {format: ipv6}]}
                network: {type: string, format: cidr}
                link: {type: string, format: uri}
                id: {type: string, format: uuid}
                odd: {type: string, format: made-up}
                host: {type: string, x-kubernetes-validations: [{rule: "!isIP(self)"}]}
                fixed: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
                range:
                  type: object
                  properties:
                    min: {type: integer, default: 0}
                    max: {type: integer, default: 9}
                    share: {type: number}
                    namespace: {type: string}
                    x-y: {type: string}
                    note: {type: string, nullable: true}
                    sides: {type: array, maxItems: 2, x-kubernetes-list-type: set, items: {type: string, maxLength: 9}}
                  x-kubernetes-validations:
                    - {rule: self.min <= self.max, message: min is over max}
                    - {rule: "!has(self.share) || self.share * 2.0 < 5.0"}
                    - {rule: "has(self.__namespace__) == has(self.x__dash__y)"}
                    - {rule: "!has(self.note)"}
                    - {rule: "!has(self.sides) || self.sides == ['a', 'b']"}
