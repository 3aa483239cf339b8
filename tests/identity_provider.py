"""A small OpenID Connect provider on loopback, whose answers a test can spoil."""

import base64
import hashlib
import secrets
import time
from urllib.parse import urlencode

from flask import Flask, abort, redirect, request
from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, CLIENT_SECRET = "scorer", "client-secret"


class IdentityProvider:
    """Vouches for whichever address is typed. `changes` replace claims, and None leaves one out."""

    def __init__(self):
        self.key = self.signing_key = ECKey.generate_key(parameters={"kid": "one"})
        self.changes, self.asked, self.grants = {}, [], {}
        self.app = Flask(__name__)
        self.app.get("/.well-known/openid-configuration")(self.describe)
        self.app.get("/keys", endpoint="keys")(lambda: {"keys": [self.key.as_dict(private=False)]})
        self.app.route("/authorize", methods=["GET", "POST"])(self.authorize)
        self.app.post("/token")(self.token)

    def describe(self):
        root = request.url_root
        return {
            "issuer": root.rstrip("/"),
            "authorization_endpoint": f"{root}authorize",
            "token_endpoint": f"{root}token",
            "jwks_uri": f"{root}keys",
            "id_token_signing_alg_values_supported": ["ES256"],
        }

    def authorize(self):
        if request.method == "GET":
            self.asked.append(request.args.to_dict())
            return (
                '<link rel="icon" href="data:,"><form method="post"><input name="email" aria-label="Email">'
            )
        code = secrets.token_urlsafe()
        self.grants[code] = request.args.to_dict() | {"email": request.form["email"]}
        answer = urlencode({"code": code, "state": request.args["state"]})
        return redirect(f"{request.args['redirect_uri']}?{answer}")

    def token(self):
        grant = self.grants.pop(request.form["code"])
        proof = base64.urlsafe_b64encode(hashlib.sha256(request.form["code_verifier"].encode()).digest())
        if (
            (request.authorization.username, request.authorization.password) != (CLIENT_ID, CLIENT_SECRET)
            or proof.decode().rstrip("=") != grant["code_challenge"]
            or request.form["redirect_uri"] != grant["redirect_uri"]
        ):
            abort(401)
        claims = {
            "iss": request.url_root.rstrip("/"),
            "aud": CLIENT_ID,
            "sub": "1",
            "iat": int(time.time()),
            "exp": int(time.time()) + 300,
            "nonce": grant["nonce"],
            "email": grant["email"],
            "email_verified": True,
        } | self.changes
        claims = {name: value for name, value in claims.items() if value is not None}
        id_token = jwt.encode({"alg": "ES256", "kid": "one"}, claims, self.signing_key)
        return {"access_token": secrets.token_urlsafe(), "token_type": "Bearer", "id_token": id_token}
