apiVersion: isindir.github.com/v1alpha3
kind: SopsSecret
metadata:
    name: db
spec:
    secretTemplates:
        - name: ENC[AES256_GCM,data:eZk=,iv:OTFdm0zw0RJxtxEdGzdC6+4GmVGE4MDYFJgKVuilqGo=,tag:9L13Wh3D2lQqZp4U6OFP/w==,type:str]
          stringData:
            password: ENC[AES256_GCM,data:QryYT5m8uQ==,iv:z1rNmRL/AT2MNo7rsr+4HTljgETEKGDizemUGgWiho4=,tag:4zK22pSlc0+B+9+9Dexz7w==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB2UEtRQ2ZjQkxFdnRZV21y
            WmlkZk9nZlZVMGpXVU1zc1MvbHlxYTBCcjJvCnBCcW1WVDRYVmFKNERnWDdZUFdD
            VzRzckg5RC9aUlFpTnVsNEtvdmhwaHcKLS0tIC9mRGpkWmpCcG9yeU1FYTdXWW1X
            ZnJZZXE1NklKOENSa29mYnVUeTRlM1UKw5J9S4WslGCwINmm6Ub9Fo/KkBcAPIl3
            dkzay89IBQrfC1DP2b2BZPUFpmQJUvIVhdnciyT4oktdpLjIk0F9YQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1w2wh967tlrtkwsn859tc4llhkr6kn3jsalq0za4wu0v0s73y8vuq887etg
    encrypted_suffix: Templates
    lastmodified: "2026-12-30T01:00:44Z"
    mac: ENC[AES256_GCM,data:e0QzEpXJ17y/SroRDGbRHhYGY1z9IWuONZ1LnW4sFy0mmojJ6syFEEXEdIkApOTec2VvVlzToFsxsUkD4iLxs0M9TmY7xmPCMsX8KTrEIk6C0j2wqGiOpJpX4OeDjCbmHLNh/tvKxG6ZtE6AsNkf2uaegfGKm8CnAt5tpZTovI0=,iv:LwDsE3yqbqRdhd+MCrbdwVSTDhd61LQSFKq5PMUmhB0=,tag:0ph7xrSOoPJdE+6j92dJiA==,type:str]
    version: 3.13.1
