"""`async def` in an app with no asyncio loop, which polls only when `fileno()` is readable."""

import asyncio
import select
import socket
import threading

from support import DEADLINE, Case, eventually, text


class WithoutLoop(Case):
    def settle(self, bridge):
        """Polls until the socket is no longer readable."""
        eventually(lambda: not select.select([bridge], [], [], 0)[0], bridge)

    def test_it_goes_on_after_a_sleep_on_the_polling_thread_alone(self):
        bridge, threads = self.bridge(), threading.enumerate()

        @bridge.tool
        async def nap():
            await asyncio.gather(asyncio.sleep(0.05), asyncio.sleep(0.1))
            return [threading.get_ident(), len(threading.enumerate())]

        result = self.client(bridge).call("nap")["structuredContent"]["result"]
        self.assertEqual(result, [threading.get_ident(), len(threads)])

    def test_a_socket_wakes_it_and_the_app_rests_until_then(self):
        bridge, (near, far), waiting = self.bridge(), socket.socketpair(), []
        self.addCleanup(far.close)

        @bridge.tool
        async def relay():
            reader, writer = await asyncio.open_connection(sock=near)
            waiting.append(True)
            line = await reader.readline()
            # It is more than the socket holds, so the loop has to wait for room too.
            writer.write(bytes(4_000_000))
            await writer.drain()
            writer.close()
            await writer.wait_closed()
            return line.decode()

        client = self.client(bridge)
        number = client.begin("relay")
        eventually(lambda: waiting, bridge)
        self.settle(bridge)
        far.sendall(b"hello\n")
        self.assertTrue(select.select([bridge], [], [], DEADLINE)[0])
        reading = threading.Thread(target=lambda: all(iter(lambda: far.recv(65536), b"")))
        reading.start()
        self.assertEqual(text(client.result(number)), "hello\n")
        reading.join()

    def test_a_worker_thread_or_the_app_itself_can_end_the_wait(self):
        bridge, dialogs = self.bridge(), []

        @bridge.tool
        async def confirm():
            loop = asyncio.get_running_loop()
            first = await loop.run_in_executor(None, str.upper, "worker")
            dialogs.append(loop.create_future())
            return first + await dialogs[0]

        client = self.client(bridge)
        number = client.begin("confirm")
        eventually(lambda: dialogs, bridge)
        self.settle(bridge)
        dialogs[0].set_result(" and button")
        self.assertEqual(text(client.result(number)), "WORKER and button")

    def test_a_coroutine_that_never_waits_leaves_turns_for_the_app_and_can_be_cancelled(self):
        bridge, stages = self.bridge(), []
        bridge.tool(lambda: "seen", name="look")

        @bridge.tool
        async def spin():
            try:
                while True:
                    await asyncio.sleep(0)
            finally:
                stages.append("ended")

        client = self.client(bridge)
        number = client.begin("spin")
        self.assertEqual(text(client.call("look")), "seen")
        client.notify("cancelled", requestId=number)
        eventually(lambda: stages, bridge)
        self.settle(bridge)

    def test_whatever_it_raises_fails_its_call(self):
        bridge, causes = (
            self.bridge(),
            [SystemExit(3), asyncio.CancelledError(), KeyboardInterrupt()],
        )

        @bridge.tool
        async def fail(which: int):
            await asyncio.sleep(0.01)
            raise causes[which]

        client = self.client(bridge)
        self.assert_fails(client.call("fail", which=0), None, "SystemExit")
        self.assert_fails(client.call("fail", which=1), None, "cancelled")
        number = client.begin("fail", which=2)
        self.assertRaises(KeyboardInterrupt, client.result, number)
        self.assert_fails(client.result(number), None, "KeyboardInterrupt")

    def test_a_close_inside_it_waits_for_its_answer(self):
        bridge = self.bridge()

        @bridge.tool
        async def leave():
            await asyncio.sleep(0.01)
            bridge.close()
            return "Bye."

        self.assertEqual(text(self.client(bridge).call("leave")), "Bye.")
        self.assertFalse(bridge.is_open)
