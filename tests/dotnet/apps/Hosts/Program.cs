// The hosts that need .NET Framework or Mono. The first argument chooses one.

if (args[0] == "window")
{
    WindowHost.Run();
}
else
{
    ReloadHost.Run();
}
