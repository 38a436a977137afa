creation_rules:
  - path_regex: ^teams/payments/.*\.sops\.yaml$
    encrypted_regex: ^(data|stringData)$
    age: age1rszftdt9r6rs290h2t55xdr26pltvcdjcdfyr7emlagu58z22snqede945
