apiVersion: v1
kind: Secret
metadata:
    name: gateway
stringData:
    token: ENC[AES256_GCM,data:HdSvV89uDSAteOxA0Q/j,iv:gBjLGujNHr0f6B18sLUnbIVFcBjS2pyAkmFNMxGuBEc=,tag:glktQY0KPIVzeTgJj5lNaQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBFUWY0cUFaaUNsclhlSVR6
            bWxNUzlpLzBDZ3YrdnhRNS96ZFFIWHdoY2pZCmxKczhwVFppZ0F1dDFhbEYvSDg0
            ZjlUUld0YUVNOFFQbmo0TEgzeVVHWXMKLS0tIFNzR2MxUU1ibldqYXVoUmdhd0pD
            TUpaTTU2NzBWZy9KQzc1Y2VLOHhFcDAKw/sjRp6OFhKaq55twclLHDkXQ3tAiwvw
            KAi9GA/6f603kUz7rxnAfvJeJh7s3x5Ulmbbc5rxN/1LHSUby6nOGw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1rszftdt9r6rs290h2t55xdr26pltvcdjcdfyr7emlagu58z22snqede945
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-31T06:31:01Z"
    mac: ENC[AES256_GCM,data:82xXealtUkpIyCFIFTTA947vinNnLI3nbj4ZwmQtYtoEfvtLGp6GhaaP1xyAzTp+iqJxFx+yCPoCXvr6hIrIjhxM4+nhsjopa8GyuQITx3QhJd+GULKXf56EXEsR+lhcJxyGQkuopgeqwEnMKDBdWL0dPo6dtakZhhBjTtHzuso=,iv:7RwNhLN3HXESeGjLlcKUJBN5+MMMcu6VlFc5e7dlG44=,tag:E0axO5+pZ3UC2ZUx1xNksg==,type:str]
    version: 3.13.1
