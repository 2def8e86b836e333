import asyncio

from edgewatch.runtime.admission import Admission


def test_only_so_many_work_at_once_and_in_order_of_asking():
    working, seen = set(), []

    async def work(admission, number):
        async with admission.place():
            working.add(number)
            seen.append((number, len(working)))
            await asyncio.sleep(0)
            working.remove(number)

    async def main():
        admission = Admission(2)
        await asyncio.gather(*(work(admission, number) for number in range(9)))

    asyncio.run(main())
    assert [number for number, _ in seen] == list(range(9))
    assert max(count for _, count in seen) == 2


def test_a_stuck_camera_loses_its_place_and_does_not_give_it_back_twice(monkeypatch):
    async def main():
        admission = Admission(1)
        monkeypatch.setattr("edgewatch.runtime.admission.LONGEST_STAY_SECONDS", 0.01)
        async with admission.place():
            monkeypatch.setattr("edgewatch.runtime.admission.LONGEST_STAY_SECONDS", 60)
            await asyncio.wait_for((second := admission.place()).__aenter__(), 30)
        third = asyncio.create_task(admission.place().__aenter__())
        admitted, _ = await asyncio.wait([third], timeout=0.05)
        await second.__aexit__(None, None, None)
        await third
        return admitted

    assert not asyncio.run(main())
