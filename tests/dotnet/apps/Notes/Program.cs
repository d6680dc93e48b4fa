// The app `notes`, for the suites that every binding shares. Its first argument chooses the suite.

if (args[0] == "clients")
{
    ClientsApp.Run(journal: args[1]);
}
else
{
    RightsApp.Run(permission: args[1], change: args[2]);
}
