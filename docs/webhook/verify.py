import base64, hashlib, hmac, time

def verify(key: str, headers, body: bytes) -> bool:
    secret = base64.b64decode(key[6:]) if key.startswith("whsec_") else key.encode()
    timestamp = headers.get("webhook-timestamp", "")
    if not timestamp.isdecimal() or abs(time.time() - int(timestamp)) > 300:
        return False
    signed = f"{headers.get('webhook-id')}.{timestamp}.".encode() + body
    wanted = b"v1," + base64.b64encode(hmac.digest(secret, signed, hashlib.sha256))
    return hmac.compare_digest(wanted, headers.get("webhook-signature", "").encode())
