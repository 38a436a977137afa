apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    password: ENC[AES256_GCM,data:RKxK8/Wo3w==,iv:sUuAImuHyhoO1fOYq7bGDaI2uNmCoijdNCDjpHfqGmk=,tag:vnCMSzw0iskAm/csYrWRVg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBsb3N4VCt0QTBWZGE1QXlT
            azZJSEZ2Y2xYY2R1V2tGV1FQV2hlVUlhaUhZCkpzK1JDR21kVTRFM3g2U0Rpbk9I
            bVFGZjJ0eEhUQnI2K0JvQ1lnOE5YMmcKLS0tIEpKVnU0RjBRSnVMZEp6emx5UEQv
            T3BDT25oMXZQbml0cUpKTHVOb0NhcG8KGQ6T53awBWgC8TF/VUBvQ61A4yAc9Uhh
            aHsA59g+4SQC6ugitwEElJXZ0Tqu8jacsKdM8sUNxxttZWZBLn1QTw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1w2wh967tlrtkwsn859tc4llhkr6kn3jsalq0za4wu0v0s73y8vuq887etg
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-30T01:00:43Z"
    mac: ENC[AES256_GCM,data:TLBCl6GARZldF+qhsZN7Tw1FrRE4/WpE15UvpYyXK5Nxz8oEYtpwCoObXCsrGsuITpJ6/+XVXdA5ys09/IHoY9o9Lmj+GjHknrMq8HI1HubbUtOkhYa47dc/7XA7Fpge7Tsr6PJ0M4RmWl56IAv8zQLvNH5W0hRDYKnBYvlOPMw=,iv:w7KR33xmks8rUCzbkEvxanEollDuF3Sp1g5dwWlNkYo=,tag:KAsceyDq4Y0phrijpfSvzA==,type:str]
    version: 3.13.1
