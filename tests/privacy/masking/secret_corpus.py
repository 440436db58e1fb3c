"""Made-up secrets from a seed, in the places where sessions meet them."""

import json
import random
import re
import string
from collections import Counter

ALNUM = string.ascii_letters + string.digits
LETTERS = {
    "a": ALNUM,
    "b": ALNUM + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "l": string.ascii_lowercase + string.digits,
    "L": string.ascii_letters,
    "u": ALNUM + "-_",
    "U": string.ascii_uppercase + "234567",
}
UUID = "<h8>-<h4>-<h4>-<h4>-<h12>"
# <a36> stands for 36 random letters of the alphabet `a`.
TOKEN_SHAPES = """
ghp_<a36> gho_<a36> ghs_<a36> ghu_<a36> ghr_<a76> github_pat_<a22>_<a59> glpat-<u20> glpat-<u40>.01.<l9> glrt-<u20>
gldt-<u20> glptt-<h40> gloas-<h64> glcbt-<d2>_<u20> glagent-<u50> glsoat-<u20> GR1348941<u20> sk-ant-api03-<u93>AA
sk-ant-oat01-<u95> sk-proj-<u156> sk-svcacct-<u120> sk-<a48> sk-or-v1-<h64> sk-<h32> sk-lf-<UUID> gsk_<a52> xai-<a80>
pplx-<a48> r8_<a37> hf_<L34> nvapi-<u64> pcsk_<a6>_<a60> lsv2_pt_<h32>_<h10> tvly-dev-<a32> csk-<l48> fw_<a24>
sk_live_<a99> sk_test_<a24> rk_live_<a24> whsec_<a32> sq0atp-<u22> sq0csp-<u43> EAAA<u60> shpat_<h32> shpss_<h32>
access_token$production$<l16>$<h32> AKIA<U16> ASIA<U16> ABSKQmVkcm9ja0FQSUtleS<b110> AIza<u35> GOCSPX-<u28>
ya29.a0<u160> ya29.c.<u200> 1//0<u100> <a3>8Q~<u34> LTAI<a20> dop_v1_<h64> doo_v1_<h64> HRKU-AA<u58> nfp_<a36>
rnd_<a28> fo1_<u43> fm2_lJPECAAAAAAA<b200> vcp_<a56> xoxb-<d12>-<d13>-<a24> xoxp-<d12>-<d12>-<d13>-<h32>
xapp-1-<U11>-<d13>-<h64> xoxe.xoxp-1-<a160> xoxc-<d12>-<d13>-<h64> <d10>:AA<u33> MT<a24>.G<u5>.<u38>
https://hooks.slack.com/services/T<U9>/B<U10>/<a24> https://discord.com/api/webhooks/<d19>/<u68>
https://acme.webhook.office.com/webhookb2/<UUID>@<UUID>/IncomingWebhook/<h32>/<UUID> SG.<u22>.<u43> key-<h32>
<h32>-us<d2> xkeysib-<h64>-<a16> re_<a8>_<a24> SK<h32> npm_<a36> pypi-AgEIcHlwaS5vcmc<u120> rubygems_<h48>
dckr_pat_<u27> dckr_oat_<u32> AKCp<a69> cmVmdGtu<a56> oy2<l43> cio<a32> hvs.<a24> hvs.CAES<u90> hvb.AAAA<u130>
<a14>.atlasv1.<a67> pul-<h40> dp.pt.<a43> dp.st.prd.<a43> ops_eyJ<a260> AGE-SECRET-KEY-1<U58> dapi<h32> dapi<h32>-2
ATATT3xFfGF0<u170>=<H8> ATCTT3xFfGN0<u170>=<H8> ATBB<a24><H8> sntrys_eyJpYXQiOj<b120>_<b43> sntryu_<h64> sbp_<h40>
sb_secret_<u22>_<u8> tskey-auth-<a12>CNTRL-<a33> tskey-api-<a12>CNTRL-<a33> tskey-client-<a12>CNTRL-<a32>
pscale_tkn_<u43> pscale_pw_<u43> napi_<l64> npg_<a12> AVNS_<u19> glsa_<a32>_<h8> glc_eyJvIjoi<b120>== NRAK-<U27>
dt0c01.<U24>.<U64> phx_<a47> sqp_<h40> squ_<h40> CCIPAT_<a22>_<h40> bkua_<h40> PMAK-<h24>-<h34> lin_api_<a40>
ntn_<d11><a35> secret_<a43> figd_<u40> pat<a14>.<h64> pat-na1-<UUID> CFPAT-<u43> sl.<u136> sk.eyJ1Ijoi<u60>.<u22>
EAA<a180> eyJhbGciOi<u26>.eyJ<u80>.<u43> sgp_<h16>_<h40> pnu_<a36> apify_api_<a36>
"""
BARE_PLACES = [
    "§",
    "use § for now",
    "Here it is: §.",
    "$ cat saved.txt\n§\n$ ",
    'client = Client("§")',
    "X=§\nY=2",
    "- `§`",
    "| ci | § | 2025 |",
    '["a", "§"]',
    "\x1b[32m§\x1b[0m",
    "echo § | tool login",
    "https://§@example.com/a/b.git",
]
# § is a password, and ¤ a key without a prefix.
PLACES = {
    "variables": [
        *(f"A=1\n{name}=§\nB=2" for name in ("DB_PASSWORD", "SMTP_PASS", "DB_PW", "MYSQL_PWD", "db_password")),
        *(f"export {name}=¤" for name in ("API_KEY", "JWT_SECRET", "CF_TOKEN", "MAPS_KEY", "BASIC_AUTH", "APP_SALT")),
        "PGPASSWORD='§' psql -h db",
        "docker run -e POSTGRES_PASSWORD=§ postgres",
        "environment:\n  - MYSQL_ROOT_PASSWORD=§\n",
        "environment:\n  POSTGRES_PASSWORD: §\n",
        "ENV API_TOKEN ¤\n",
        '$env:API_KEY = "¤"',
        'setx API_KEY "¤"',
        "set -gx API_TOKEN ¤",
        "API_TOKEN ?= ¤",
        'PW="${DB_PASSWORD:-§}"',
    ],
    "files": [
        "env:\n  - name: DB_PASSWORD\n    value: §\n",
        'env:\n  - name: API_TOKEN\n    value: "¤"\n',
        '{"name": "DB_PASSWORD", "value": "§"}',
        '{\n  "ParameterKey": "DbPassword",\n  "ParameterValue": "§"\n}',
        "kind: Secret\ndata:\n  password: ¤\n",
        "kind: Secret\ndata:\n  tls.key: ¤\n",
        "kind: Secret\nstringData:\n  db-password: §\n",
        "users:\n- user:\n    client-key-data: ¤\n",
        "users:\n- user:\n    token: ¤\n",
        '{"auths": {"ghcr.io": {"auth": "¤"}}}',
        "data:\n  .dockerconfigjson: ¤\n",
        "machine example.com login me password §\n",
        "machine example.com\n  login me\n  password §\n",
        "db.example.com:5432:app:me:§\n",
        "# pgpass\n*:*:*:postgres:§\n",
        "//registry.npmjs.org/:_authToken=¤\n",
        "registry=https://r\n_auth=¤\n",
        "[pypi]\nusername = me\npassword = §\n",
        "[default]\naws_secret_access_key = ¤\n",
        "[client]\nuser=me\npassword=§\n",
        "https://me:§@example.com\n",
        "github.com:\n    oauth_token: ¤\n",
        "spring.datasource.password=§\n",
        "signing.keyPassword=§\n",
        "<server><username>me</username><password>§</password></server>",
        '<add key="ApiKey" value="¤" />',
        '<property name="hibernate.connection.password">§</property>',
        '<user name="me" password="§"/>',
        "<key>APIToken</key>\n<string>¤</string>",
        'resource "db" "a" {\n  master_password = "§"\n}',
        'variable "db_password" {\n  type    = string\n  default = "§"\n}',
        "port 6379\nrequirepass §\n",
        "[Interface]\nPrivateKey = ¤\n",
        "[Peer]\nPresharedKey = ¤\n",
        'network={\n  ssid="home"\n  psk="§"\n}',
        "secret: >-\n  ¤\n",
        '{"password": "§", "user": "me"}',
        "db: {user: me, password: §}",
        "Server=db;User Id=me;Password=§;",
        "host=db user=me password=§ dbname=app",
        "me:§@tcp(db:3306)/app",
    ],
    "commands": [
        "mysql -u root -p§ app",
        "mysqldump -h db -uroot -p'§' app > a.sql",
        "curl -u me:§ https://example.com",
        "curl -s --user 'me@example.com:¤' https://example.com",
        "curl https://example.com \\\n  -u ¤:",
        "sshpass -p '§' ssh me@host",
        "redis-cli -h db -a § ping",
        "docker login -u me -p § ghcr.io",
        "echo '§' | docker login -u me --password-stdin",
        "echo 'me:§' | chpasswd",
        "mongosh -u me -p § --host db",
        "sqlcmd -S db -U sa -P '§'",
        "ldapsearch -x -D cn=admin -w §",
        "az login --service-principal -u app -p § --tenant t",
        "tool --password § --verbose",
        "tool --db-password='§'",
        "tool --token ¤",
        'tool --api-key "¤"',
        '["tool", "--client-secret", "¤"]',
        "keytool -list -storepass §",
        "openssl pkcs12 -export -passout pass:§",
        "kubectl create secret generic a --from-literal=password=§",
        "aws configure set aws_secret_access_key ¤",
        "gh secret set DEPLOY_TOKEN --body ¤",
        "htpasswd -b .htpasswd me §",
        "zip -P § a.zip a",
        "smbclient //host/a -U me%§",
        'ConvertTo-SecureString "§" -AsPlainText -Force',
        "java -Ddb.password=§ -jar a.jar",
    ],
    "sql": [
        "CREATE USER 'me'@'%' IDENTIFIED BY '§';",
        "ALTER USER me IDENTIFIED WITH mysql_native_password BY '§';",
        "create user me identified by §;",
        "CREATE ROLE me WITH LOGIN PASSWORD '§';",
        "psql -c \"alter user me with encrypted password '§'\"",
        "CREATE LOGIN me WITH PASSWORD = N'§';",
        "SET PASSWORD FOR 'me'@'%' = '§';",
        "db.createUser({user: 'me', pwd: '§'})",
    ],
    "code": [
        'connect(host="db", password="§")',
        'os.getenv("DB_PASSWORD", "§")',
        "os.environ.get('SECRET_KEY', '¤')",
        'os.getenv("API_KEY") or "¤"',
        'os.environ["API_KEY"] = "¤"',
        "const secret = process.env.JWT_SECRET || '¤';",
        'ENV.fetch("DB_PASSWORD") { "§" }',
        "define('DB_PASSWORD', '§');",
        "'password' => '§',",
        'password := "§"',
        'password: str = "§"',
        'const API_KEY: &str = "¤";',
        "const apiKey = `¤`;",
        '#define WIFI_PASSWORD "§"',
        'source.setPassword("§");',
        'props.put("password", "§");',
        'DriverManager.getConnection(url, "me", "§");',
        'requests.get(url, auth=("me", "§"))',
        'smtp.login("me@example.com", "§")',
        'new NetworkCredential("me", "§")',
        'if password == "§":',
    ],
    "web and prose": [
        "Authorization: Bearer ¤",
        "curl -H 'Authorization: Basic ¤'",
        "curl -H 'X-Api-Key: ¤' host",
        "> PRIVATE-TOKEN: ¤",
        "Cookie: theme=dark; sessionid=¤; a=1",
        "Set-Cookie: sid=¤; Path=/; HttpOnly",
        "https://example.com/a?api_key=¤&b=1",
        "https://example.com/a?key=¤",
        "https://a.blob.core.windows.net/c?sv=2022&sig=¤",
        "https://s3.example.com/a?X-Amz-Signature=¤",
        "git clone https://¤@example.com/a.git",
        "https://¤:x-oauth-basic@example.com/a.git",
        "postgres://me:§@db:5432/app",
        "curl -d 'user=me&password=§' host",
        "The password is §",
        "Log in as me, password: § (change it)",
        "my API key is `¤`",
        "**Password:** §",
        "| password | § |",
    ],
}
# Written after the detectors, and not part of the thresholds.
LATER_PLACES = {
    "later places": [
        "rabbitmqctl add_user me §",
        "wget --user=me --password=§ https://example.com",
        "influx -username me -password '§'",
        "lftp -u me,§ example.com",
        "helm install a b --set auth.rootPassword=§",
        "terraform apply -var 'db_password=§'",
        "vault kv put kv/app password=§",
        "net user me § /add",
        "sqlplus me/§@db",
        "nmcli dev wifi connect home password §",
        "npm config set //r.example.com/:_authToken ¤",
        "heroku config:set SESSION_SECRET=¤",
        "CREATE USER me PASSWORD = '§' MUST_CHANGE_PASSWORD = FALSE;",
        "CHANGE MASTER TO MASTER_USER='r', MASTER_PASSWORD='§';",
        "INSERT INTO users (name, password) VALUES ('me', '§');",
        'redis.NewClient(&redis.Options{Addr: "db", Password: "§"})',
        'private static final String DB_PASSWORD = "§";',
        'let token = String::from("¤");',
        'req.Header.Set("X-Auth-Token", "¤")',
        'req.SetBasicAuth("me", "§")',
        "$db = new PDO($dsn, 'me', '§');",
        "await page.fill('#password', '§');",
        'config :app, Repo, password: "§",',
        '@Value("${api.secret:¤}")',
        'sasl.jaas.config=PlainLoginModule required username="me" password="§";',
        "jdbc:sqlserver://db;user=me;password=§;encrypt=true",
        "ansible_become_pass: §",
        "storePassword '§'",
        '<input type="password" value="§">',
        "INFO login user=me token=¤ ok",
    ]
}
# No rule was fitted to these. Once one is, they no longer show how masking does on the unforeseen.
FRESH_PLACES = {
    "fresh places": [
        "gpg --batch --passphrase '§' -d a.gpg",
        "mosquitto_pub -h mq -u me -P § -t a -m b",
        "7z a -p§ a.7z a",
        "ipmitool -I lanplus -H bmc -U me -P § power status",
        "twine upload -u me -p § dist/*",
        "ansible-playbook a.yml -e ansible_become_pass=§",
        "git config --global github.token ¤",
        'dotnet user-secrets set "Smtp:Password" "§"',
        "aws ssm put-parameter --name /app/db/password --value '§'",
        "Environment=GRAFANA_ADMIN_PASSWORD=§\n",
        "SetEnv DB_PASS §\n",
        "ARG REGISTRY_TOKEN=¤\n",
        "receivers:\n- email_configs:\n  - auth_password: '§'\n",
        "account work\nuser me\npassword §\n",
        "[remote]\ntype = b2\naccount = me\nkey = ¤\n",
        "rootdn cn=admin\nrootpw §\n",
        "$cfg['Servers'][$i]['password'] = '§';",
        '<Resource name="jdbc/a" username="me" connectionPassword="§"/>',
        'storePassword "§"\nkeyAlias "release"',
        "cqlsh db -u me -p §",
        "UPDATE users SET password = '§' WHERE id = 1;",
        'Credentials.basic("me", "§")',
        'jwt.sign(claims, "¤")',
        'OkClient.builder().apiKey("¤").build()',
        "Net::SSH.start('host', 'me', :password => '§')",
        'conn <- dbConnect(drv, user = "me", pwd = "§")',
        "amqps://me:§@mq.example.com/vhost",
        "Ocp-Apim-Subscription-Key: ¤",
        "Generated password for user admin: §",
        "I changed the password to § yesterday",
    ]
}
KEYS = ["<a32>", "<h32>", "<h40>", "<h64>", "<b40>", "<u43>", "<b42>==", "<a20>", "<l24>", UUID]
PASSWORDS = ["<a12>", "<a16>", "<a24>", "<l10>", "<W><d4>!", "<w><d2>", "<W>_<W><d2>", "<a5>!<a4>%<a3>", "<a6>*<a6>^"]
PASSWORDS += ["<w>-<w>-<w>-<d2>", "<W>@<d3>", "<a4>$<a7>#"]
WORDS = "amber falcon harbor meadow orchid pepper quartz saddle tundra violet walnut zephyr"


def made(shape, chance):
    """A secret of that shape, and those of its parts that chance gave."""
    parts = []

    def part(match):
        if match[1] in "wW":
            word = chance.choice(WORDS.split())
            parts.append(word.title() if match[1] == "W" else word)
        else:
            parts.append("".join(chance.choices(LETTERS[match[1]], k=int(match[2]))))
        return parts[-1]

    secret = re.sub(r"<(\w)(\d*)>", part, shape.replace("<UUID>", UUID))
    # The ids in a webhook's address and before Telegram's colon are public.
    return secret, parts[-1] if shape.startswith(("https:", "<d10>:")) else secret


def record(text):
    return json.dumps({"type": "user", "message": {"content": text}}).encode() + b"\n"


def wrappings(text):
    """As a file, in a record, as JSON inside a record, and as the Read tool's two ways to number lines."""
    yield text.encode(), False
    yield record(text), True
    yield record(json.dumps({"stdout": text})), True
    for margin in ("{:6}→", "{}\t"):
        yield record("\n".join(margin.format(n) + line for n, line in enumerate(text.split("\n"), 9))), True


def tokens(seed, each):
    chance = random.Random(seed)
    for shape in TOKEN_SHAPES.split():
        places = [place for place in BARE_PLACES if "@" not in place or not re.search("/|<b", shape)]
        for place in chance.sample(places, each):
            secret, core = made(shape, chance)
            yield "known shapes", shape, place.replace("§", secret), core


def named(seed, each, groups=PLACES):
    chance = random.Random(seed)
    for group, places in groups.items():
        for place in places:
            shapes = [s for s in (PASSWORDS if "§" in place else KEYS) if "://" not in place or "<b" not in s]
            for shape in chance.sample(shapes, each):
                secret, core = made(shape, chance)
                yield group, place, re.sub("[§¤]", secret, place), core


def score(masker, cases):
    """For each group how many were caught of how many, and the misses. Six letters left in a row are a miss."""
    total, caught, missed = Counter(), Counter(), Counter()
    for group, name, text, secret in cases:
        around = text.replace(secret, "")
        pieces = {piece for at in range(len(secret) - 5) if (piece := secret[at : at + 6]) not in around}
        for data, in_json in wrappings(text):
            masked = masker.mask(data, in_json=in_json)[0]
            left = re.sub(r"\{\{SECRET:[a-z-]+\}\}", "\0", masked.decode())
            total[group] += 1
            (missed if any(piece in left for piece in pieces) else caught)[group, name] += 1
    return {g: (sum(n for (one, _), n in caught.items() if one == g), total[g]) for g in total}, missed


_STOCK_PASSWORDS = """
    postgres password changeme changeit secret123 Password1! P@ssw0rd admin123 rootroot mysecretpassword supersecret
    minioadmin guest1234 devpass123 localdev development your-secret-key your_api_key_here not-a-real-secret insecure
    django-insecure-key secretkey s3cr3t-key test1234 letmein1 keyboardcat wordpress elasticsearch mariadb10 airflow2
    my-super-secret-jwt-token replace_me xxxxxxxxxxxx 12345678 qwerty123 sk_test_123456 masterkey redispass
    yourStrong(!)Password dev_only_2024
"""
STOCK_ENV_FILE = (
    "".join(f"APP_PASSWORD={each}\n" for each in _STOCK_PASSWORDS.split())
    + """
NODE_ENV=production
DATABASE_URL=postgres://postgres:postgres@localhost:5432/app_development
API_URL=https://api.example.com/v1
TOKEN_LIMIT=20000000
SECRET_KEY_FILE=/run/secrets/key
AUTH_PROVIDER=credentials
JWT_ALGORITHM=HS256
GIT_COMMIT=3f9a1c7e5b2d48e6a0c1f7d93b5e2a4c6d8e0f12
SESSION_COOKIE_NAME=connect.sid
"""
)
"""What developers' `.env` files are full of, and other text too."""
