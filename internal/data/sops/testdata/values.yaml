password: ENC[AES256_GCM,data:m4jJ7m7gYw==,iv:mYXamDlycFiE+HaUVm59D51BwLdZv/dPSq1ipsOZhv4=,tag:LI+vaHlvKcqeKixcJ6pzww==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSA0aW5MUy9Ed2tJempDbWJD
            UWtCYldlMzR3a1ZwNDJKZWNDWklHbWRreHlRClpLelpNbGRsb2xoTXdtdDlEeWVo
            T1FGY0xZd3gzUGxFS0E0R2pFMlZSaUkKLS0tIFhTY1pZcXVWcld1bFZ6dTJYaGRD
            YnZhQURFY1JldXliYmtDekxoYjhCR2MKiQAv5z9Qj6bez5BiRfAtSKipoCMGuNvf
            8qXQEWT4/ujF3fGBD0XYae4ZvFE0K9OdwfrtBwD2YGytGaPcNsyTPA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1w2wh967tlrtkwsn859tc4llhkr6kn3jsalq0za4wu0v0s73y8vuq887etg
    lastmodified: "2026-12-30T01:00:42Z"
    mac: ENC[AES256_GCM,data:SSpeb9t44nCdpO2pFFzNLvH2INM4PR1t7ybk8Ut5XHxwNFU/ZIcY8CH0wER+T0V8XfJxCBMr9LU2WiokUjyY3v/cnat6NBqMzPCW6XSs/a7yC+iIfMzIxJLFU54wrHZgui+wfW0cT71RHtjdkAqtKXz35uD80qfOzo+i9IP7aD8=,iv:pLpzq8EZ4sDkKXoxlNtpWsfqxKVkpfC+Jh6XBdBFKZY=,tag:EA3/VPBUsl/z7TVn323VVA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
