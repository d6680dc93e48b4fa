"""What the add-on uses of `mcp_gangway`, from wherever this version of Blender has that package."""

if __package__.startswith("bl_ext."):
    # For an extension, Blender has installed the wheel that the manifest names for this platform.
    from mcp_gangway import ApprovalInfo, ApprovalRequest, Bridge, GangwayError, Image, install
else:
    from . import wheel

    wheel.unpack()
    from .mcp_gangway import ApprovalInfo, ApprovalRequest, Bridge, GangwayError, Image, install

__all__ = ["ApprovalInfo", "ApprovalRequest", "Bridge", "GangwayError", "Image", "install"]
