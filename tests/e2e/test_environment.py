"""No real key reaches a tested program, under `check` or either package's fixture."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import RETRYLAB, ROOT

SECRETS = """FIREWORKS_API_KEY CO_API_KEY NEVER_HEARD_OF_API_KEY API_KEY WATSONX_APIKEY
    openai_api_key Acme__ApiKey ACME_API_KEYS ACME_API_KEY_2 ACME_API_KEY_PROD ACME_API_SECRET
    HF_TOKEN HUGGING_FACE_HUB_TOKEN REPLICATE_API_TOKEN AZURE_AD_TOKEN GITHUB_TOKEN CLARIFAI_PAT
    ANTHROPIC_AUTH_TOKEN OPENAI_ADMIN_KEY OPENAI_KEY FAL_KEY LITELLM_MASTER_KEY
    AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK OAI_KEY
    AZURE_CLIENT_SECRET PROD_AZURE_CLIENT_SECRET AZURE_CLIENT_SECRET_2 AZURE_AD_CLIENT_SECRET
    Azure_ClientSecret ARM_CLIENT_SECRET AZURE_PASSWORD AZURE_CREDENTIALS AZURE_INFERENCE_CREDENTIAL
    AZURE_CLIENT_CERTIFICATE_PASSWORD AZURE_CLIENT_CERTIFICATE_PATH AZURE_FEDERATED_TOKEN_FILE
    IDENTITY_HEADER GOOGLE_APPLICATION_CREDENTIALS_JSON GOOGLE_PRIVATE_KEY GCP_SA_KEY
    VERTEXAI_CREDENTIALS"""
HEADERS = {
    "ANTHROPIC_CUSTOM_HEADERS": ("X-Team: a\nAuthorization: Bearer real", ""),
    "OPENAI_CUSTOM_HEADERS": ("\nHelicone-Auth: real", ""),
    "LLM_HEADERS": ("x-key=real,x-team=a", ""),
    "LITELLM_EXTRA_HEADERS": ('{"x-key": "real"}', "{}"),
}
URLS = {
    "ANTHROPIC_API_BASE": ("https://real.invalid", ""),
    "NEVER_HEARD_OF_API_BASE": ("https://me:real@real.invalid:8443/llm/v1?key=real", "/llm/v1"),
    "MISTRAL_BASE_URL": ("https://real.invalid/v1", "/v1"),
    "AZURE_AI_ENDPOINT": ("https://real.invalid", ""),
    "LLM_BASE_URL": ("http://real.invalid/v1", "/v1"),
}
ORDINARY = {
    "APP_BASE_URL": "http://localhost:3000",
    "API_BASE_URL": "http://localhost:3000",
    "ENROLLMENT_BASE_URL": "http://localhost:3000",
    "AWS_ENDPOINT_URL_S3": "http://localhost:9000",
    "DATABASE_URL": "postgres://localhost/app",
    "PGPASSWORD": "for-the-database",
    "AI_DB_PASSWORD": "for-the-database",
    "AZURE_SQL_PASSWORD": "for-the-database",
    "AZURE_POSTGRESQL_CLIENTSECRET": "for-the-database",
    "AZURE_COSMOS_KEY": "for-the-database",
    "GOOGLE_CLOUD_SQL_PASSWORD": "for-the-database",
    "KEYCLOAK_CLIENT_SECRET": "for-signing-in",
    "AZURE_CLIENT_ID": "an-application",
    "AZURE_CLIENT_SECRET_NAME": "in-the-vault",
    "OTEL_EXPORTER_OTLP_HEADERS": "x-team=a",
    "LLM_LOG_HEADERS": "true",
    "CACHE_KEY": "answers",
    "SECRET_KEY": "for-the-session",
    "ACME_API_KEY_HEADER": "x-api-key",
    "HF_TOKEN_PATH": "/etc/hf",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "EOS_TOKEN": "</s>",
    "OPENAI_TOKEN_LIMIT": "4000",
    "OPENAI_MAX_TOKENS": "4000",
    "TOKENIZERS_PARALLELISM": "false",
    "UNUSED_API_KEY": "",
    "EXPERIMENT": "sk-learn-against-a-much-larger-model",
}
GIVEN = (
    dict.fromkeys(SECRETS.split(), "real-secret")
    | {name: value for name, (value, _) in (URLS | HEADERS).items()}
    | ORDINARY
)
GIVEN["OAI_KEY"] = "sk-proj-real" + "0a" * 12

DUMP = "import json, os; json.dump(dict(os.environ), open('seen', 'w'))"
PYTHON = f"""import os; from retrylab.testing import start_mock
with start_mock() as mock: os.environ.update(mock.env); {DUMP}"""
NODE = f"""import assert from "node:assert/strict"; import fs from "node:fs";
import {{ startMock }} from {json.dumps((ROOT / "packages/node/testing.js").as_uri())};
const before = {{ ...process.env }};
const first = await startMock();
before.LATE_API_KEY = process.env.LATE_API_KEY = "late";
const second = await startMock();
fs.writeFileSync("seen", JSON.stringify(process.env));
first.stop(); second.stop();
assert.deepEqual({{ ...process.env }}, before);"""


def environment_under(command, folder, status=0):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    env = {"PATH": os.environ["PATH"], "RETRYLAB": RETRYLAB, **GIVEN}
    env |= {"PYTHONPATH": str(ROOT / "packages/python"), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=60)
    assert done.returncode == status, done.stderr
    seen = json.loads((folder / "seen").read_text())
    return {name: value.replace(seen["RETRYLAB_URL"], "{url}") for name, value in seen.items()}


@pytest.fixture(scope="module")
def under_check(tmp_path_factory):
    command = [RETRYLAB, "check", "--", sys.executable, "-c", DUMP]
    return environment_under(command, tmp_path_factory.mktemp("check"), status=2)


def test_secrets_and_addresses_go_by_pattern_and_the_rest_stays(under_check):
    assert {name: under_check[name] for name in GIVEN} == {
        **dict.fromkeys(SECRETS.split(), "retrylab-dummy-key"),
        **{name: "{url}" + path for name, (_, path) in URLS.items()},
        **{name: emptied for name, (_, emptied) in HEADERS.items()},
        **ORDINARY,
    }


@pytest.mark.parametrize(
    "command",
    [[sys.executable, "-c", PYTHON], ["node", "--input-type=module", "-e", NODE]],
    ids=["python", "node"],
)
def test_a_fixture_does_as_check_does(under_check, tmp_path, command):
    seen = environment_under(command, tmp_path)
    ours = [name for name, value in under_check.items() if "{url}" in value or "dummy" in value]
    for name in [*GIVEN, *ours]:
        assert seen[name] == under_check[name], name
