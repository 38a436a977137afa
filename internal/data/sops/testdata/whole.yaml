apiVersion: ENC[AES256_GCM,data:hC0=,iv:1Uq7cMiBrQ17IZEOaO/uOHAkOEMZm0omoJtPINa9pq0=,tag:l7gGYvLWdfY5Dx0Lb1InBg==,type:str]
kind: ENC[AES256_GCM,data:yTRK05Gr,iv:5RasKQtkZdNBAxsGev6CAnP7f4nwgH563USObHE1gt4=,tag:fJiVBsO62dMSGtUlxRlJXw==,type:str]
metadata:
    name: ENC[AES256_GCM,data:yJI=,iv:/P+7CwUx2y8WtQjPyoPsylyFKAjYb19YpqSpCNFR5xs=,tag:FjB4vixx8C1NUZNYXPG8CQ==,type:str]
stringData:
    password: ENC[AES256_GCM,data:mqegdFpDLw==,iv:FPNwfzOMHAS+98t8RnKoxRCjofufumlE/+eDikUyBic=,tag:IlSgGN21Ora09NMEjRQvhw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBtT25YTG5YZU4vemZNS2Fj
            NlRWcDVpVnBXTUdpNHhGK2xLaGt0TzkzbHhNCmd4Nk9qb1ZiMFJPYzBRTFd4VERh
            Y3hQSUUzTU1QeTNwQmJiYWozaXUyT1EKLS0tIFNhc0tjUU5rV0d3ODRxTHNrVXlE
            ZUFZVmN3NERPL3BSV3RXbW9sSXZNWVUKT+BdID25q1GpxJOkSrITxxZGrzgqUQDW
            Zppqq0oF6HOTeKE1eV2ZCc5PJIX0n4C0Ln02c0McZuQNYrD9s+Q8oA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1w2wh967tlrtkwsn859tc4llhkr6kn3jsalq0za4wu0v0s73y8vuq887etg
    lastmodified: "2026-12-30T01:00:43Z"
    mac: ENC[AES256_GCM,data:2DLauIsYLv5XixIECebCmEJUQ0tpiI8zwUTKILAf9F7Rwi7vixEU8VAhfxp3XORs136a5OQmI0WJcXScW4AIGYbj6FsvogS5/jUAnPiaaRZ5noNU2wvR43ScCnU9Kv7fWEY1VaaCbckZ8eoOsIzdi4VvPtXnf7ggll8ijSK9Nzs=,iv:jD9bLu9HMFdiKxErrBQ66lsd0aWxMszvsdtlDZZ0VyY=,tag:XXZrDBz7CWvrH2yPDm2vqA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
