// Processes: who they are, which services they host, and ending one. None of it needs WMI.
namespace Remediator
{
    using System;
    using System.Collections.Generic;
    using System.ComponentModel;
    using System.Diagnostics;
    using System.Runtime.InteropServices;
    using System.Security.Principal;

    public class RunningProcess
    {
        public int Id;
        public string Name;
    }

    public static partial class Win32
    {
        const int QueryRight = 0x400, TerminateRight = 1, SynchronizeRight = 0x100000;
        const int TokenQuery = 8, NoSuchProcess = 87;
        const int EnumerateRight = 4, Win32Services = 0x30, ActiveServices = 1;
        const int ConnectRight = 1, QueryConfigRight = 1, FailureActionsLevel = 2;

        // SERVICE_FAILURE_ACTIONS
        [StructLayout(LayoutKind.Sequential)]
        public struct FailureActions
        {
            public int ResetPeriod;
            public IntPtr RebootMessage, Command;
            public int Count;
            public IntPtr Actions;
        }

        // ENUM_SERVICE_STATUS_PROCESS
        [StructLayout(LayoutKind.Sequential, CharSet = CharSet.Unicode)]
        public struct ServiceEntry
        {
            public string Name, DisplayName;
            public int Type, State, Controls, ExitCode, OwnExitCode, CheckPoint, WaitHint;
            public int ProcessId, Flags;
        }

        [DllImport("kernel32.dll", SetLastError = true)]
        static extern IntPtr OpenProcess(int access, bool inherit, int id);

        [DllImport("kernel32.dll", SetLastError = true)]
        static extern bool GetProcessTimes(IntPtr process, out long started, out long exited,
            out long kernel, out long user);

        [DllImport("kernel32.dll", SetLastError = true)]
        static extern bool TerminateProcess(IntPtr process, int exitCode);

        [DllImport("kernel32.dll")]
        static extern int WaitForSingleObject(IntPtr handle, int milliseconds);

        [DllImport("advapi32.dll")]
        static extern bool OpenProcessToken(IntPtr process, int access, out IntPtr token);

        [DllImport("advapi32.dll", CharSet = CharSet.Unicode, SetLastError = true)]
        static extern IntPtr OpenSCManagerW(string server, string database, int access);

        [DllImport("advapi32.dll", CharSet = CharSet.Unicode, SetLastError = true)]
        static extern bool EnumServicesStatusExW(IntPtr manager, int level, int type, int state,
            IntPtr buffer, int size, out int needed, out int count, ref int resume, string group);

        [DllImport("advapi32.dll", CharSet = CharSet.Unicode, SetLastError = true)]
        static extern IntPtr OpenServiceW(IntPtr manager, string name, int access);

        [DllImport("advapi32.dll", SetLastError = true)]
        static extern bool QueryServiceConfig2W(IntPtr service, int level, IntPtr buffer, int size,
            out int needed);

        [DllImport("advapi32.dll")]
        static extern bool CloseServiceHandle(IntPtr manager);

        [DllImport("kernel32.dll", SetLastError = true)]
        static extern bool IsProcessCritical(IntPtr process, out bool critical);

        [DllImport("user32.dll")]
        static extern int GetSystemMetrics(int index);

        public static bool IsShuttingDown()
        {
            const int shuttingDown = 0x2000;
            return GetSystemMetrics(shuttingDown) != 0;
        }

        // Whether Windows stops with an error if the process ends.
        public static bool IsCritical(int id)
        {
            IntPtr process = OpenProcess(QueryRight, false, id);
            if (process == IntPtr.Zero) throw new Win32Exception();
            try
            {
                bool critical;
                if (!IsProcessCritical(process, out critical)) throw new Win32Exception();
                return critical;
            }
            // Before Windows 2012 R2, there is no such function.
            catch (EntryPointNotFoundException) { return false; }
            finally { CloseHandle(process); }
        }

        // Another server's are read through its Remote Registry service. '' is this one.
        public static RunningProcess[] Processes(string server)
        {
            List<RunningProcess> running = new List<RunningProcess>();
            foreach (Process process in Process.GetProcesses(server == "" ? "." : server))
                using (process)
                {
                    RunningProcess entry = new RunningProcess();
                    entry.Id = process.Id;
                    entry.Name = process.ProcessName;
                    running.Add(entry);
                }
            return running.ToArray();
        }

        // As a FILETIME, or 0 where the process is gone or may not be opened.
        public static long StartTime(int id)
        {
            EnableDebugPrivilege();
            IntPtr process = OpenProcess(QueryRight, false, id);
            if (process == IntPtr.Zero) return 0;
            try { return StartTimeOf(process); }
            finally { CloseHandle(process); }
        }

        // '' where it may not be read.
        public static string User(int id)
        {
            IntPtr token, process = OpenProcess(QueryRight, false, id);
            if (process == IntPtr.Zero) return "";
            bool opened = OpenProcessToken(process, TokenQuery, out token);
            CloseHandle(process);
            if (!opened) return "";
            try
            {
                using (WindowsIdentity identity = new WindowsIdentity(token))
                {
                    try { return identity.User.Translate(typeof(NTAccount)).Value; }
                    // A deleted account, or no domain controller in reach.
                    catch (SystemException) { return identity.User.Value; }
                }
            }
            catch (SystemException) { return ""; }
            finally { CloseHandle(token); }
        }

        public static ServiceEntry[] RunningServices()
        {
            // The most that Windows 2003 accepts in one call.
            const int size = 64 * 1024;
            IntPtr manager = OpenSCManagerW(null, null, EnumerateRight);
            if (manager == IntPtr.Zero) throw new Win32Exception();
            IntPtr buffer = Marshal.AllocHGlobal(size);
            try
            {
                List<ServiceEntry> services = new List<ServiceEntry>();
                for (int resume = 0; ; )
                {
                    int needed, count;
                    bool last = EnumServicesStatusExW(manager, 0, Win32Services, ActiveServices,
                        buffer, size, out needed, out count, ref resume, null);
                    int error = Marshal.GetLastWin32Error();
                    if (!last && (error != MoreData || count == 0)) throw new Win32Exception(error);
                    services.AddRange(ReadArray<ServiceEntry>(buffer, count));
                    if (last) return services.ToArray();
                }
            }
            finally
            {
                Marshal.FreeHGlobal(buffer);
                CloseServiceHandle(manager);
            }
        }

        // The SC_ACTION_TYPE for a service's first crash, its second, and so on.
        public static int[] RecoveryActions(string server, string name)
        {
            // The most that the call accepts.
            const int size = 8 * 1024;
            IntPtr manager = OpenSCManagerW(server == "" ? null : server, null, ConnectRight);
            if (manager == IntPtr.Zero) throw new Win32Exception();
            IntPtr service = IntPtr.Zero, buffer = Marshal.AllocHGlobal(size);
            try
            {
                int needed;
                service = OpenServiceW(manager, name, QueryConfigRight);
                if (service == IntPtr.Zero
                    || !QueryServiceConfig2W(service, FailureActionsLevel, buffer, size, out needed))
                    throw new Win32Exception();
                FailureActions found = ReadArray<FailureActions>(buffer, 1)[0];
                int[] types = new int[found.Actions == IntPtr.Zero ? 0 : found.Count];
                // An SC_ACTION is a type and a delay, of four bytes each.
                for (int i = 0; i < types.Length; i++) types[i] = Marshal.ReadInt32(found.Actions, 8 * i);
                return types;
            }
            finally
            {
                Marshal.FreeHGlobal(buffer);
                if (service != IntPtr.Zero) CloseServiceHandle(service);
                CloseServiceHandle(manager);
            }
        }

        // False where that process is gone. One handle serves to check the start time and to end
        // it, and Windows does not reuse a PID while a handle is open.
        public static bool EndProcess(int id, long started, int milliseconds)
        {
            IntPtr process = OpenProcess(QueryRight | TerminateRight | SynchronizeRight, false, id);
            if (process == IntPtr.Zero)
            {
                int error = Marshal.GetLastWin32Error();
                if (error == NoSuchProcess) return false;
                throw new Win32Exception(error);
            }
            try
            {
                if (StartTimeOf(process) != started || WaitForSingleObject(process, 0) == 0) return false;
                if (!TerminateProcess(process, 1)) throw new Win32Exception();
                if (WaitForSingleObject(process, milliseconds) != 0)
                    throw new TimeoutException("It was told to end, but is still running.");
                return true;
            }
            finally { CloseHandle(process); }
        }

        static long StartTimeOf(IntPtr process)
        {
            long started, exited, kernel, user;
            if (!GetProcessTimes(process, out started, out exited, out kernel, out user))
                throw new Win32Exception();
            return started;
        }

        static void EnableDebugPrivilege()
        {
            try { Process.EnterDebugMode(); }
            // Without it, only this account's own processes can be seen into.
            catch (Win32Exception) { }
        }
    }
}
