"""The side panel: external access, the clients, approvals, the last calls and the setup."""

import json

import bpy

from . import history
from .library import ApprovalInfo, ApprovalRequest, GangwayError, install
from .server import bridge, prompts


class Answer(bpy.types.Operator):
    """Decide whether this call runs"""

    bl_idname = "gangway.answer"
    bl_label = "Answer"

    call: bpy.props.IntProperty()
    answer: bpy.props.StringProperty()

    def execute(self, context: bpy.types.Context) -> set[str]:
        if self.call in prompts:
            prompts.pop(self.call).answer(self.answer)
        return {"FINISHED"}


class Forget(bpy.types.Operator):
    """Ask again before this client runs this tool"""

    bl_idname = "gangway.forget"
    bl_label = "Forget"

    tool: bpy.props.StringProperty()
    client: bpy.props.StringProperty()

    def execute(self, context: bpy.types.Context) -> set[str]:
        grant = bridge.external_grant()
        if grant:
            grant.forget_approvals(self.tool, self.client)
        return {"FINISHED"}


class SetUpClients(bpy.types.Operator):
    """Add Blender to the MCP clients on this computer"""

    bl_idname = "gangway.set_up_clients"
    bl_label = "Set Up Clients"

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            clients = install("blender").clients
        except GangwayError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for client in clients:
            if client.error:
                self.report({"WARNING"}, client.error)
        ready = ", ".join(it.title for it in clients if it.detected and not it.error)
        self.report({"INFO"}, f"Set up {ready}" if ready else "No MCP client was set up")
        return {"FINISHED"}


class Panel(bpy.types.Panel):
    bl_idname = "VIEW3D_PT_gangway"
    bl_label = "MCP Clients"
    bl_category = "Gangway"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.window_manager, "gangway_external_access")
        status = bridge.status()
        connections = status.connections
        column = self.layout.column(align=True)
        for connection in connections:
            name = connection.client.name if connection.client else "A client"
            column.label(text=f"{name} ({connection.grant.permission})", icon="LINKED")
        if not connections:
            column.label(text="No client is connected", icon="UNLINKED")
        for request in prompts.values():
            draw_prompt(self.layout.box(), request)
        if status.external and status.external.approvals:
            draw_approvals(self.layout.column(align=True), status.external.approvals)
        if history.calls:
            draw_calls(self.layout.column(align=True))
        self.layout.operator(SetUpClients.bl_idname, icon="PLUGIN")


def draw_approvals(column: bpy.types.UILayout, approvals: list[ApprovalInfo]) -> None:
    column.label(text="Always allowed:")
    for approval in approvals:
        row = column.row()
        row.label(text=f"{approval.tool} ({approval.client})")
        button = row.operator(Forget.bl_idname, text="", icon="X")
        button.tool, button.client = approval.tool, approval.client


def draw_calls(column: bpy.types.UILayout) -> None:
    column.label(text="Last calls:")
    for tool, decision in reversed(history.calls):
        column.label(text=f"{tool}: {decision.replace('_', ' ')}")


def draw_prompt(box: bpy.types.UILayout, request: ApprovalRequest) -> None:
    column = box.column(align=True)
    column.label(text=f"{request.client.name if request.client else 'A client'} wants to run")
    column.label(text=request.tool, icon="QUESTION")
    # The arguments have not been checked against the schema yet, so they may be any JSON.
    is_object = isinstance(request.arguments, dict)
    for name, value in (request.arguments if is_object else {"": request.arguments}).items():
        column.label(text=f"{name}: {json.dumps(value)}")
    row = box.row(align=True)
    for answer, text in (("once", "Allow"), ("always", "Always"), ("deny", "Deny")):
        button = row.operator(Answer.bl_idname, text=text)
        button.call, button.answer = request.call, answer


def redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


CLASSES = (Answer, Forget, SetUpClients, Panel)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.WindowManager.gangway_external_access = bpy.props.BoolProperty(
        name="External Access",
        description="Let MCP clients on this computer connect",
        get=lambda _: bridge.status().external is not None,
        set=lambda _, on: bridge.set_external_access(bool(on)),
    )


def unregister() -> None:
    del bpy.types.WindowManager.gangway_external_access
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
