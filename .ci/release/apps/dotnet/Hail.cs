// An app on the NuGet package, with one tool. Given an argument, it prints the path of its gangway.

using Gangway;

if (args.Length > 0)
{
    Console.WriteLine(Bridge.ChildBinary);
    return;
}

using var bridge = new Bridge("hail");
bridge.AddTool("hail", () => "ahoy", "Answers a hail.");
bridge.Open();
while (true)
{
    bridge.Poll(Timeout.InfiniteTimeSpan);
}
