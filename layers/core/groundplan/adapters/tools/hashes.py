"""The SHA-256 of the builds that Groundplan is tested with, by package, version and platform.

A package that is not here, such as Node or a library that a program links, is checked against the channel's
index alone.
"""

SHA256 = {
    "etcd-3.4.16-linux-64": ("0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4"),
    "gitea-1.25.5-linux-64": ("cc3c56f4561c7ca362adb860708c3b686ff3ecaa31d70242cd59a77dd6c820ec"),
    "kubernetes-server-1.34.3-linux-64": ("631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907"),
    "opa-1.17.0-linux-64": ("e3ce2cdba5e28141de81e466294c083f4e2266ebff2c50ebc7e9e4bd6cc235b6"),
    "opentofu-1.9.1-linux-64": ("592abe373187dba6c151423dfaad5beea910fa319398fb62a296ae8cab880e0c"),
    "opentofu-1.11.5-linux-64": ("e960bb0f76a530a78c50a36f9e4cbfc69c64dcf2162382a1d250afa7f8dca27b"),
    "terraform-1.15.5-linux-64": ("d44ba975db5801a2e841c0aebfc1d6743c7010450ab38d196a259102e9cb7c1e"),
    "terraform-provider-aws-6.46.0-linux-64": (
        "63a69da2df254f8d5c4ce76162ad9b1f56f065877875d35cf95828fa5e6af7a7"
    ),
    "terraform-provider-azurerm-4.74.0-linux-64": (
        "4e27e87d9a8020f281d29ce89740d35e6930e041e02ca248bc2f75512e81cda8"
    ),
    "terraform-provider-google-7.33.0-linux-64": (
        "d24a275c1af2fceca4ec73173a7dd86726eb3bf6303c2ba982dc18bb0b80bd35"
    ),
    "terraform-provider-kubernetes-3.1.0-linux-64": (
        "5e1b98053e45a7c97ac5dbde1236309f6c07d01ecdae23a714491f76f4269b93"
    ),
    "terraform-provider-local-2.9.0-linux-64": (
        "d06723ca6a61c5fc4259156af0c9788b5c5ca09bce9a343d9700f35114826c92"
    ),
    "terraform-provider-null-3.3.0-linux-64": (
        "c48b9f9fba825db1e1f1a1c298840a6adf3b136a80284004e72e976d4005813f"
    ),
    "terraform-provider-random-3.9.0-linux-64": (
        "d502e018529db6294116ccee3cbae32208364ff47daaa02008ec9b773bfb255b"
    ),
    "terraform-provider-time-0.14.0-linux-64": (
        "a324f26fc3e628c80bf9e976365e27c54da5690a858747f7d74847387d482a39"
    ),
    "tflint-0.62.1-linux-64": ("c1dbd6945e6025bfc939ba4cfc9e211d51a9dcce5f69597169b7812b63aa2d6e"),
    "trivy-0.70.0-linux-64": ("acf961f1989a99cb4e07d57210b49812160836ba43fb3f89be629f6723ffdb1e"),
}
