// Renode peripherals that pass bytes, pins and the time to the device models in bridge.c, and the
// on-chip blocks that Renode lacks.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.I2C;
using Antmicro.Renode.Peripherals.SPI;
using Antmicro.Renode.Peripherals.Timers;
using Antmicro.Renode.Peripherals.UART;
using Antmicro.Renode.Time;

namespace Antmicro.Renode.Peripherals.Tusker
{
    static class Models
    {
        const string Library = "tusker_bridge";
        [DllImport(Library)] public static extern void tk_bridge_open(int cameraWidth);
        [DllImport(Library)] public static extern void tk_bridge_show(string name);
        [DllImport(Library)] public static extern void tk_bridge_close();
        [DllImport(Library)] public static extern void tk_bridge_camera_power(ulong now, bool on);
        [DllImport(Library)] public static extern void tk_bridge_camera_select(ulong now, bool selected);
        [DllImport(Library)] public static extern byte tk_bridge_camera_video(ulong now);
        [DllImport(Library)] public static extern void tk_bridge_camera_write(ulong now, byte[] bytes, int size);
        [DllImport(Library)] public static extern byte tk_bridge_camera_read(ulong now);
        [DllImport(Library)] public static extern void tk_bridge_modem_reset(ulong now, bool held);
        [DllImport(Library)] public static extern void tk_bridge_modem_select(ulong now, bool selected);
        [DllImport(Library)] public static extern byte tk_bridge_modem_exchange(byte value);
        [DllImport(Library)] public static extern int tk_bridge_modem_pins(ulong now);
        [DllImport(Library)] public static extern void tk_bridge_modem_hear(ulong now, byte value);
        [DllImport(Library)] public static extern int tk_bridge_modem_speak(ulong now);

        public static ulong Now(IMachine machine) => (ulong)machine.ElapsedVirtualTime.TimeElapsed.TotalMicroseconds;
    }

    // The switched supply of the camera and the STM32. Inputs: 0 power, 1 the STM32's reset.
    public class Supply : IGPIOReceiver
    {
        public Supply(IMachine machine) { this.machine = machine; }

        public void Open(int cameraWidth) => Models.tk_bridge_open(cameraWidth);
        public void Show(string name) => Models.tk_bridge_show(name);
        public void Close() => Models.tk_bridge_close();
        public void Reset() { }

        public void OnGPIO(int number, bool value)
        {
            var ran = levels.All(level => level);
            levels[number] = value;
            Models.tk_bridge_camera_power(Models.Now(machine), levels[0]);
            if(SecondChip == null || ran == levels.All(level => level))
                return;
            if(ran)
                SecondChip.SystemBus.GetCPUs().Single().IsHalted = true;
            else
                SecondChip.RequestReset();
        }

        public static IMachine SecondChip;
        readonly IMachine machine;
        readonly bool[] levels = new bool[2];
    }

    // Input 0 is /CS.
    public class LeptonVideo : ISPIPeripheral, IGPIOReceiver
    {
        public LeptonVideo(IMachine machine, bool onSecondChip = false)
        {
            this.machine = machine;
            if(onSecondChip)
                Supply.SecondChip = machine;
        }

        public byte Transmit(byte data) => Models.tk_bridge_camera_video(Models.Now(machine));
        public void OnGPIO(int number, bool value) => Models.tk_bridge_camera_select(Models.Now(machine), !value);
        public void FinishTransmission() { }
        public void Reset() { }

        readonly IMachine machine;
    }

    public class LeptonControl : II2CPeripheral
    {
        public LeptonControl(IMachine machine) { this.machine = machine; }

        public void Write(byte[] data) => Models.tk_bridge_camera_write(Models.Now(machine), data, data.Length);
        public byte[] Read(int count = 1) =>
            Enumerable.Range(0, count).Select(_ => Models.tk_bridge_camera_read(Models.Now(machine))).ToArray();
        public void FinishTransmission() { }
        public void Reset() { }

        readonly IMachine machine;
    }

    // The LR1110 or, once it has a serial port, the RAK3172. Inputs: 0 NSS, 1 NRESET.
    public class Modem : ISPIPeripheral, IGPIOReceiver
    {
        public Modem(IMachine machine)
        {
            this.machine = machine;
            poll = new LimitTimer(machine.ClockSource, 500, this, "poll", 1, enabled: true, eventEnabled: true);
            poll.LimitReached += Update;
        }

        // A run without it is much quicker.
        public void Unplug() => poll.Enabled = false;

        public GPIO Busy { get; } = new GPIO();
        public GPIO Event { get; } = new GPIO();

        public void Attach(IUART port)
        {
            uart = port;
            uart.CharReceived += value => Models.tk_bridge_modem_hear(Models.Now(machine), value);
        }

        public void OnGPIO(int number, bool value)
        {
            if(number == 0)
                Models.tk_bridge_modem_select(Models.Now(machine), !value);
            else
                Models.tk_bridge_modem_reset(Models.Now(machine), !value);
            Update();
        }

        public byte Transmit(byte data) => Models.tk_bridge_modem_exchange(data);
        public void FinishTransmission() { }
        public void Reset() { }

        void Update()
        {
            var pins = uart == null ? Models.tk_bridge_modem_pins(Models.Now(machine)) : 0;
            Busy.Set((pins & 1) != 0);
            Event.Set((pins & 2) != 0);
            for(int value; uart != null && (value = Models.tk_bridge_modem_speak(Models.Now(machine))) >= 0;)
                uart.WriteChar((byte)value);
        }

        readonly IMachine machine;
        readonly LimitTimer poll;
        IUART uart;
    }

    // The nRF52840's NVMC or the STM32's flash interface: always ready, and able to erase.
    public class FlashController : IDoubleWordPeripheral
    {
        public FlashController(IMachine machine, bool stm32 = false) { this.machine = machine; this.stm32 = stm32; }

        public uint ReadDoubleWord(long offset) => !stm32 ? 1u : offset == 0x10 ? control : 0;
        public void Reset() { }

        public void WriteDoubleWord(long offset, uint value)
        {
            if(!stm32 && offset == 0x508)
                Erase(value, 0x1000);
            if(!stm32 || offset != 0x10)
                return;
            control = value & 0xffff;
            var sector = value >> 3 & 15;
            if((value & 0x10002) == 0x10002)
                Erase(0x08000000 + (sector < 4 ? sector * 0x8000 : (sector - 4) * 0x40000), sector < 4 ? 0x8000 : 0x40000);
        }

        void Erase(uint address, int size) => machine.SystemBus.WriteBytes(Enumerable.Repeat((byte)0xff, size).ToArray(), address);

        readonly IMachine machine;
        readonly bool stm32;
        uint control;
    }

    // Renode's UARTE goes on writing past a full buffer once ENDRX is cleared. The real one waits for STARTRX.
    public class Uarte : UART.NRF52840_UART, IDoubleWordPeripheral
    {
        public Uarte(IMachine machine) : base(machine, true) { }

        public new void WriteDoubleWord(long offset, uint value)
        {
            if(offset == StartRx || offset == StopRx)
                isFull = false;
            base.WriteDoubleWord(offset, value);
        }

        public override void Reset() { base.Reset(); isFull = false; }

        protected override void CharWritten()
        {
            if(isFull)
                return;
            base.CharWritten();
            isFull = ReadDoubleWord(EndRx) != 0 && ReadDoubleWord(RxAmount) != 0;
        }

        const long StartRx = 0, StopRx = 4, EndRx = 0x110, RxAmount = 0x53c;
        bool isFull;
    }

    // Words that keep what is written, across resets too.
    public class Words : IDoubleWordPeripheral
    {
        public Words(uint blank = 0) { this.blank = blank; }

        public uint ReadDoubleWord(long offset) => words.TryGetValue(offset, out var word) ? word : blank;
        public void Fix(long offset, uint value) { words[offset] = value; isFixed.Add(offset); }
        public void Reset() { }

        public void WriteDoubleWord(long offset, uint value)
        {
            if(!isFixed.Contains(offset))
                words[offset] = value;
        }

        readonly Dictionary<long, uint> words = new Dictionary<long, uint>();
        readonly HashSet<long> isFixed = new HashSet<long>();
        readonly uint blank;
    }

    // Types the lines of a file of the bench, each after the answer to the last.
    public class Typist : IPeripheral
    {
        public Typist(IMachine machine, IUART console)
        {
            this.machine = machine;
            this.console = console;
            console.CharReceived += Hear;
        }

        public void Type(string name)
        {
            lines = new Queue<string>(File.ReadAllLines(InBench(name)));
            TypeNext();
        }

        public void Peek(ulong address) => File.AppendAllText(InBench("words"), $"{machine.SystemBus.ReadDoubleWord(address):x} ");
        public void Reset() { }

        static string InBench(string name) => Path.Combine(Environment.GetEnvironmentVariable("TUSKER_BENCH"), name);

        void TypeNext()
        {
            if(lines.Count > 0)
                foreach(var letter in lines.Dequeue() + "\r")
                    console.WriteChar((byte)letter);
        }

        void Hear(byte value)
        {
            heard += (char)value;
            if(value != '\n')
                return;
            if(heard.StartsWith("OK") || heard.StartsWith("NOT OK"))
                machine.ScheduleAction(TimeInterval.FromMicroseconds(100), _ => TypeNext());
            heard = "";
        }

        readonly IMachine machine;
        readonly IUART console;
        Queue<string> lines = new Queue<string>();
        string heard = "";
    }

    // The nRF52840's SAADC, with 1.95 V on every input.
    public class Converter : IDoubleWordPeripheral
    {
        public Converter(IMachine machine) { this.machine = machine; }

        public uint ReadDoubleWord(long offset) => 1;
        public void Reset() { }

        public void WriteDoubleWord(long offset, uint value)
        {
            if(offset == 0x62c)
                result = value;
            else if(offset == 4)
                machine.SystemBus.WriteWord(result, 2219);
        }

        readonly IMachine machine;
        uint result;
    }
}
