import asyncio

from edgewatch.daemon.lanes import Lanes


def test_a_rule_never_waits_for_other_work_and_other_work_waits_for_rules():
    async def main():
        lanes, order = Lanes(), []

        async def work(lane, name):
            async with lane():
                order.append(name)
                await asyncio.sleep(0)

        async with lanes.slow():
            await work(lanes.fast, "beside the slow lane")
        async with lanes.fast():
            waiting = asyncio.gather(work(lanes.slow, "count"), work(lanes.fast, "rule"))
            await asyncio.sleep(0.05)
        await waiting
        return order

    assert asyncio.run(main()) == ["beside the slow lane", "rule", "count"]
