"""What the scenarios cannot do well in bash: `helper.py FUNCTION ARGUMENTS`."""

import json
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from helpers import transcripts


def slug(directory):
    print(transcripts.slug(directory))


def turn(path, cwd, *prompts):
    """FIELDS, a JSON object, goes into each record."""
    client = transcripts.Client(path, cwd)
    client.extra = json.loads(os.environ.get("FIELDS", "{}"))
    for prompt in prompts:
        client.turn(prompt)


def tool(path, cwd, name, given, output="ok"):
    """One turn in which the model calls a tool. `given` is a JSON object."""
    client, call = transcripts.Client(path, cwd), "toolu_" + os.urandom(6).hex()
    client.extra = json.loads(os.environ.get("FIELDS", "{}"))
    client.link("user", message={"role": "user", "content": "go on"})
    use = {"type": "tool_use", "id": call, "name": name, "input": json.loads(given)}
    client.link("assistant", message={"role": "assistant", "content": [use]})
    result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": output.startswith("Error")}
    client.link("user", message={"role": "user", "content": [result]}, toolUseResult={"stdout": output})
    client.point()


def rename(path, cwd, title):
    transcripts.Client(path, cwd).rename(title)


def visit(path, cwd, directory, prompt):
    """`/cd` there, one turn, and `/cd` back."""
    client = transcripts.Client(path, cwd)
    client.change_directory(directory)
    client.turn(prompt)
    client.change_directory(cwd)


def cd(path, cwd, directory):
    transcripts.Client(path, cwd).change_directory(directory)


def chain(path, cwd, count, size, label):
    """Append many prompts that do not compress."""
    import base64

    client, records = transcripts.Client(path, cwd), []
    write, client.write = client.write, records.append
    for number in range(int(count)):
        filler = base64.b64encode(os.urandom(int(size) * 3 // 4)).decode()
        client.link("user", message={"role": "user", "content": f"{label}{number}"}, filler=filler)
    client.point()
    write(*records)


def image(path, cwd, size):
    import base64

    # Base64 has slashes, so it can spell a path by chance.
    data = base64.b64encode(os.urandom(int(size) * 3 // 4)).decode() + f"+{cwd}/AAAA"
    block = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    transcripts.Client(path, cwd).link("user", message={"role": "user", "content": [block]})


def messages(path):
    for record in transcripts.load(path):
        if record.get("type") != "ccsync-fence":
            print(json.dumps(record.get("message")))


def use_edit(path, directory, file):
    transcripts.Client(path, directory).use("Edit", file_path=file)


def said(path):
    for prompt in transcripts.said(transcripts.resumed(transcripts.load(path))):
        print(prompt)


def uuids(*paths):
    print("\n".join(sorted({r["uuid"] for path in paths for r in transcripts.load(path) if "uuid" in r})))


def evaluate(path, expression):
    print(eval(expression, {"j": json.loads(Path(path).read_bytes())}))


def edit(path, statements):
    document = json.loads(Path(path).read_bytes())
    exec(statements, {"j": document})
    Path(path).write_text(json.dumps(document))


def age(path, days):
    import time

    moment = int(time.time() - float(days) * 86400)
    os.utime(path, (moment, moment))


def modified(path):
    print(int(os.stat(path).st_mtime))


def fingerprint(folder):
    for path in sorted(filter(Path.is_file, Path(folder).rglob("*"))):
        status = path.stat()
        print(path, status.st_ino, status.st_size, status.st_mtime_ns)


def size(folder):
    print(sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file()))


def free_port():
    import socket

    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        print(listener.getsockname()[1])


def terminal(typed, *command):
    """Run the command on a terminal, with an answer typed ahead."""
    import contextlib
    import pty

    pid, screen = pty.fork()
    if not pid:
        os.execv(command[0], command)
    os.write(screen, typed.encode() + b"\n")
    with contextlib.suppress(OSError):
        while shown := os.read(screen, 4096):
            sys.stdout.buffer.write(shown)
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def peak(report, *command):
    """Write down the most memory, in KB, that the command or any one child of it held."""
    _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, command[0], command), 0)
    Path(report).write_text(str(usage.ru_maxrss >> (10 if sys.platform == "darwin" else 0)))
    sys.exit(os.waitstatus_to_exitcode(status))


def main():
    sys.stdout.reconfigure(encoding="utf-8")
    {**globals(), "json": evaluate}[sys.argv[1]](*sys.argv[2:])


if __name__ == "__main__":
    main()
