"""`async def` in an app with no asyncio loop, which polls only when `fileno()` is readable."""

import asyncio
import os
import select
import socket
import sys
import threading
import time
import warnings

from support import DEADLINE, Case, eventually, needs_fork, text


def fork():
    with warnings.catch_warnings():
        # From 3.12 on, Python warns of a fork beside the library's thread.
        warnings.simplefilter("ignore", DeprecationWarning)
        return os.fork()


class BesideOtherWork(Case):
    def test_waiting_calls_go_before_the_slow_steps_of_a_generator(self):
        bridge, order = self.bridge(), []
        bridge.tool(lambda: order.append("call"), name="instant")

        @bridge.tool
        def slow():
            while True:
                order.append("step")
                time.sleep(0.05)
                yield

        client = self.client(bridge)
        client.begin("slow")
        eventually(lambda: order, bridge)
        numbers = [client.begin("instant") for _ in range(40)]
        client.fence()
        order.clear()
        client.result(numbers[-1])
        last = len(order) - order[::-1].index("call")
        self.assertLessEqual(order[:last].count("step"), 2)

    @needs_fork
    def test_an_exit_in_a_forked_worker_ends_the_worker(self):
        bridge = self.bridge()

        @bridge.tool
        def work():
            worker = fork()
            if worker == 0:
                sys.exit(7)
            return str(os.WEXITSTATUS(os.waitpid(worker, 0)[1]))

        self.assertEqual(text(self.client(bridge).call("work")), "7")


class WithoutLoop(Case):
    def settle(self, bridge):
        """Polls until the socket is no longer readable."""
        eventually(lambda: not select.select([bridge], [], [], 0)[0], bridge)

    def test_it_goes_on_after_a_sleep_on_the_polling_thread_alone(self):
        bridge, threads = self.bridge(), threading.enumerate()

        @bridge.tool
        async def nap():
            await asyncio.gather(asyncio.sleep(0.05), asyncio.sleep(0.1))
            return [threading.get_ident(), len({*threading.enumerate()} - {*threads})]

        result = self.client(bridge).call("nap")["structuredContent"]["result"]
        self.assertEqual(result, [threading.get_ident(), 0])

    def test_a_socket_wakes_it_and_the_app_rests_until_then(self):
        bridge, (near, far), waiting = self.bridge(), socket.socketpair(), []
        self.addCleanup(far.close)

        @bridge.tool
        async def relay():
            reader, writer = await asyncio.open_connection(sock=near)
            waiting.append(True)
            line = await reader.readline()
            # This is more than the socket holds, so the loop has to wait for room too.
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

    @needs_fork
    def test_a_fork_that_closes_its_copy_runs_none_of_the_coroutines(self):
        bridge, ended, dialogs = self.bridge(), [], []

        @bridge.tool
        async def wait():
            dialogs.append(asyncio.get_running_loop().create_future())
            try:
                return await dialogs[0]
            finally:
                ended.append(True)

        client = self.client(bridge)
        number = client.begin("wait")
        eventually(lambda: dialogs, bridge)
        worker = fork()
        if worker == 0:
            try:
                bridge.close()
            finally:
                os._exit(len(ended))
        self.assertEqual(os.waitpid(worker, 0)[1], 0)
        dialogs[0].set_result("done")
        self.assertEqual(text(client.result(number)), "done")

    def test_a_close_inside_it_waits_for_its_answer(self):
        bridge = self.bridge()

        @bridge.tool
        async def leave():
            await asyncio.sleep(0.01)
            bridge.close()
            return "Bye."

        self.assertEqual(text(self.client(bridge).call("leave")), "Bye.")
        self.assertFalse(bridge.is_open)
