"""A service that answers after a delay. Prints its URL; `/traffic` tells what it has seen."""

import asyncio
import json
import sys
import time
from functools import cache

from aiohttp import web

from tests.bench.data import full_answer

DELAY = float(sys.argv[1])
meetings, moments = {}, []


@cache
def body_for(number):
    return json.dumps(full_answer(number), ensure_ascii=False).encode()


async def answer(request):
    moments.append(time.monotonic())
    sent = await request.json()
    await asyncio.sleep(DELAY)
    moments.append(time.monotonic())
    if "analysis_result" in sent:
        meetings[sent["meeting_id"]] = sent["analysis_result"]["applications"]
        return web.json_response({"isSuccess": True})
    asked = meetings[sent["meeting_id"]][0] if "meeting_id" in sent else sent
    return web.Response(body=body_for(asked["application_id"]), content_type="application/json")


async def traffic(_request):
    seen = {"requests": len(moments) // 2, "seconds": moments[-1] - moments[0]}
    moments.clear()
    return web.json_response(seen)


async def main():
    for number in range(int(sys.argv[2])):
        body_for(number)
    app = web.Application()
    app.add_routes([web.get("/traffic", traffic), web.post("/{path:.*}", answer)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
    await asyncio.Event().wait()


asyncio.run(main())
